package io.streambox.beam.internal.flink;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.connector.source.SplitsAssignment;
import org.jspecify.annotations.Nullable;

/**
 * Assigns a source's splits to its subtasks, round-robin. It also ends all the subtasks together,
 * since Flink takes no checkpoint of an operator with side inputs while only some of its subtasks
 * have ended. Flink calls it on one thread.
 */
final class FragmentSplitEnumerator implements SplitEnumerator<FragmentSplit, List<FragmentSplit>> {
  /** Each reader sends {@code FINISHED}, and is sent {@code MAY_END} once all the readers have. */
  enum Signal implements SourceEvent {
    FINISHED,
    MAY_END
  }

  private final SplitEnumeratorContext<FragmentSplit> context;
  private final Supplier<List<FragmentSplit>> initialSplits;
  private final Map<Integer, List<FragmentSplit>> unassigned = new HashMap<>();
  private final Set<Integer> finishedSubtasks = new HashSet<>();
  private final Set<Integer> subtasksToldToEnd = new HashSet<>();

  FragmentSplitEnumerator(
      SplitEnumeratorContext<FragmentSplit> context, Supplier<List<FragmentSplit>> initialSplits) {
    this.context = context;
    this.initialSplits = initialSplits;
  }

  /**
   * Splits the source. The constructor does not, because splitting may be slow and the constructor
   * runs on the JobManager's main thread.
   */
  @Override
  public void start() {
    List<FragmentSplit> splits = initialSplits.get();
    for (int i = 0; i < splits.size(); i++) {
      unassignedTo(i % context.currentParallelism()).add(splits.get(i));
    }
  }

  private List<FragmentSplit> unassignedTo(int subtask) {
    return unassigned.computeIfAbsent(subtask, absent -> new ArrayList<>());
  }

  @Override
  public void addReader(int subtask) {
    List<FragmentSplit> splits = unassigned.remove(subtask);
    if (splits != null && !splits.isEmpty()) {
      context.assignSplits(new SplitsAssignment<>(Map.of(subtask, splits)));
    }
    context.signalNoMoreSplits(subtask);
  }

  /** Flink calls this when it restarts a subtask. */
  @Override
  public void addSplitsBack(List<FragmentSplit> splits, int subtask) {
    unassignedTo(subtask).addAll(splits);
    finishedSubtasks.remove(subtask);
    subtasksToldToEnd.remove(subtask);
  }

  @Override
  public void handleSourceEvent(int subtask, SourceEvent finishedSignal) {
    finishedSubtasks.add(subtask);
    if (finishedSubtasks.size() == context.currentParallelism()) {
      finishedSubtasks.stream()
          .filter(subtasksToldToEnd::add)
          .forEach(each -> context.sendEventToSourceReader(each, Signal.MAY_END));
    }
  }

  @Override
  public List<FragmentSplit> snapshotState(long checkpoint) {
    return unassigned.values().stream().flatMap(List::stream).toList();
  }

  @Override
  public void handleSplitRequest(int subtask, @Nullable String host) {}

  @Override
  public void close() {}
}
