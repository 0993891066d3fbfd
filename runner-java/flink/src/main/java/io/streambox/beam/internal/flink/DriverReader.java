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
 * has finished. If the fragment's operator is chained to it, it also makes the operator work, by
 * emitting itself whenever the operator has work and the task has room for output.
 *
 * <p>Only the task's thread may use it, except for {@link #markFinished}.
 */
final class DriverReader implements SourceReader<DriverReader, FragmentSplit> {
  private final SourceReaderContext context;

  /**
   * The key of the operator's signal in {@link EndSignals}, or null if the operator is chained to
   * this reader.
   */
  private final @Nullable String coLocationKey;

  private List<FragmentSplit> splits = new ArrayList<>();
  private volatile CompletableFuture<Void> available = new CompletableFuture<>();
  private boolean hasAllSplits;
  private volatile boolean isOver;
  private boolean hasReportedEnd;
  private boolean mayEnd;

  DriverReader(SourceReaderContext context, @Nullable String coLocationKey) {
    this.coLocationKey =
        coLocationKey == null ? null : coLocationKey + " " + context.getIndexOfSubtask();
    this.context = context;
  }

  List<byte[]> splits() {
    return splits.stream().map(split -> split.bytes).toList();
  }

  /**
   * Replaces the splits with what is left to read of them, for the checkpoint that is being taken.
   */
  void setSplits(List<byte[]> left) {
    splits = left.stream().map(FragmentSplit::new).toList();
  }

  void wake() {
    available.complete(null);
  }

  void markFinished() {
    if (!isOver) {
      isOver = true;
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
      if (hasAllSplits && coLocationKey == null) {
        output.collect(this);
      }
    }
    if (isOver && !hasReportedEnd) {
      hasReportedEnd = true;
      context.sendSourceEventToCoordinator(FragmentSplitEnumerator.Signal.FINISHED);
    }
    // This is returned even if the reader has been woken again, because only then does the task
    // check for room downstream.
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
    if (coLocationKey != null) {
      var unused = EndSignals.endOf(coLocationKey).thenRun(this::markFinished);
    }
  }

  @Override
  public void close() {
    if (coLocationKey != null) {
      EndSignals.leave(coLocationKey);
    }
  }
}
