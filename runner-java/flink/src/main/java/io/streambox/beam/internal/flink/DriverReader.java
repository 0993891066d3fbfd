package io.streambox.beam.internal.flink;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.core.io.InputStatus;
import org.jspecify.annotations.Nullable;

/**
 * The reader of a {@link DriverSource}. It keeps a fragment's Flink task alive until the subtask
 * has finished. If the fragment's operator is chained to it, it also gives the operator its turns
 * to run. It does so by emitting this reader object as a record, whenever the operator has work and
 * the Flink task has room for output.
 *
 * <p>Only the Flink task's thread may use it, except for {@link #markFinished}.
 */
final class DriverReader implements SourceReader<DriverReader, FragmentSplit> {
  private final SourceReaderContext context;

  /**
   * The key in {@link EndSignals} under which the operator signals that it has finished, or null if
   * the operator is chained to this reader.
   */
  private final @Nullable String endSignalKey;

  private List<FragmentSplit> splits = new ArrayList<>();
  private volatile CompletableFuture<Void> available = new CompletableFuture<>();
  private boolean hasAllSplits;
  private volatile boolean isSubtaskFinished;
  private boolean hasReportedFinish;

  /** Whether the enumerator has said that all of the fragment's subtasks have finished. */
  private boolean mayEnd;

  DriverReader(SourceReaderContext context, @Nullable String coLocationKey) {
    this.endSignalKey =
        coLocationKey == null ? null : coLocationKey + " " + context.getIndexOfSubtask();
    this.context = context;
  }

  List<byte[]> splits() {
    return splits.stream().map(split -> split.bytes).toList();
  }

  /**
   * Replaces the splits with what is left to read of them, for the checkpoint that is being taken.
   */
  void setSplits(List<byte[]> remainingSplits) {
    splits = remainingSplits.stream().map(FragmentSplit::new).toList();
  }

  /** Makes Flink poll this reader again. */
  void wake() {
    available.complete(null);
  }

  /** Records that the subtask has finished its work. The next poll tells the enumerator. */
  void markFinished() {
    if (!isSubtaskFinished) {
      isSubtaskFinished = true;
      wake();
    }
  }

  @Override
  public InputStatus pollNext(ReaderOutput<DriverReader> output) {
    if (mayEnd) {
      return InputStatus.END_OF_INPUT;
    }
    if (available.isDone()) {
      available = new CompletableFuture<>();
      if (hasAllSplits && endSignalKey == null) {
        output.collect(this);
      }
    }
    if (isSubtaskFinished && !hasReportedFinish) {
      hasReportedFinish = true;
      context.sendSourceEventToCoordinator(FragmentSplitEnumerator.Signal.FINISHED);
    }
    // NOTHING_AVAILABLE is returned even if the reader has been woken again, because Flink checks
    // for room downstream only after that status.
    return InputStatus.NOTHING_AVAILABLE;
  }

  @Override
  public CompletableFuture<Void> isAvailable() {
    return available;
  }

  @Override
  public void addSplits(List<FragmentSplit> more) {
    splits.addAll(more);
  }

  @Override
  public void notifyNoMoreSplits() {
    hasAllSplits = true;
    wake();
  }

  /** Lets this reader end. The enumerator's only event says that all the subtasks have finished. */
  @Override
  public void handleSourceEvents(SourceEvent event) {
    mayEnd = true;
    wake();
  }

  @Override
  public List<FragmentSplit> snapshotState(long checkpoint) {
    return splits;
  }

  @Override
  public void start() {
    if (endSignalKey != null) {
      var unused = EndSignals.endOf(endSignalKey).thenRun(this::markFinished);
    }
  }

  @Override
  public void close() {
    if (endSignalKey != null) {
      EndSignals.remove(endSignalKey);
    }
  }
}
