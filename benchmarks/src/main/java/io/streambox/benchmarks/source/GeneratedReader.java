package io.streambox.benchmarks.source;

import java.util.NoSuchElementException;
import org.apache.beam.sdk.io.UnboundedSource;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.joda.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Reads every {@code stride}th record of a stream. It tells a listener when its watermark passes
 * the end of a window, and asks the listener how far it may read. An index is a record's position
 * in the whole stream.
 */
final class GeneratedReader<T> extends UnboundedSource.UnboundedReader<T> {
  private final GeneratedSource<T> source;
  private final GeneratedStream<T> stream;
  private final SourceListener listener;
  private final long stride;

  private long nextIndex;

  /** The value of nextIndex at the last report to the listener. */
  private long reportedIndex;

  /** The next window end that the watermark will pass. */
  private long openWindowEndMillis;

  /** The index at which the watermark reaches openWindowEndMillis. */
  private long nextReportIndex;

  /** The first index that may not be read yet, or {@link SourceListener#ENDED}. */
  private long firstUnreadableIndex;

  /**
   * The lesser of nextReportIndex and firstUnreadableIndex, so that advance() needs only one
   * comparison.
   */
  private long nextStopIndex;

  // The record is kept in a field, as in a real reader, so that the JIT cannot optimise it away.
  private @Nullable T current;
  private long currentMillis;

  GeneratedReader(
      GeneratedSource<T> source,
      GeneratedStream<T> stream,
      SourceListener listener,
      long nextIndex,
      long stride) {
    this.source = source;
    this.stream = stream;
    this.listener = listener;
    this.stride = stride;
    this.nextIndex = nextIndex;
    this.reportedIndex = nextIndex;
    this.openWindowEndMillis = Timing.windowEndMillis(watermarkMillis());
    this.nextReportIndex = stream.timing().indexOfWatermark(openWindowEndMillis);
  }

  @Override
  public boolean start() {
    listener.onReaderStart();
    return advance();
  }

  @Override
  public boolean advance() {
    long index = nextIndex;
    if (index >= nextStopIndex && !canContinue()) {
      current = null;
      return false;
    }
    currentMillis = stream.eventTimeMillis(index);
    current = stream.record(index, currentMillis);
    nextIndex = index + stride;
    return true;
  }

  /**
   * Returns whether the next record may be read. If so, it first reports the window ends that the
   * watermark has passed, and moves nextStopIndex on.
   */
  private boolean canContinue() {
    if (nextIndex >= stream.length()) {
      firstUnreadableIndex = SourceListener.ENDED;
    } else if (nextIndex >= firstUnreadableIndex) {
      firstUnreadableIndex = Math.min(listener.firstUnreadableIndex(nextIndex), stream.length());
    }
    if (nextIndex >= firstUnreadableIndex) {
      return false;
    }
    while (nextIndex >= nextReportIndex) {
      reportWatermark();
    }
    nextStopIndex = Math.min(firstUnreadableIndex, nextReportIndex);
    return true;
  }

  // The watermark is reported when it moves and not when the runner asks for it, because slow
  // polling is part of a runner's delay.
  private void reportWatermark() {
    listener.onWatermarkPassed(openWindowEndMillis, (nextIndex - reportedIndex) / stride);
    reportedIndex = nextIndex;
    openWindowEndMillis += Timing.WINDOW_MILLIS;
    nextReportIndex = stream.timing().indexOfWatermark(openWindowEndMillis);
  }

  @Override
  public T getCurrent() {
    if (current == null) {
      throw new NoSuchElementException();
    }
    return current;
  }

  @Override
  public Instant getCurrentTimestamp() {
    if (current == null) {
      throw new NoSuchElementException();
    }
    return Instant.ofEpochMilli(currentMillis);
  }

  @Override
  public Instant getWatermark() {
    if (firstUnreadableIndex == SourceListener.ENDED) {
      return BoundedWindow.TIMESTAMP_MAX_VALUE;
    }
    long millis = watermarkMillis();
    return Instant.ofEpochMilli(millis - millis % stream.timing().watermarkStepMillis());
  }

  // The watermark is held back for the current record too, which the runner may not have emitted
  // yet.
  private long watermarkMillis() {
    return stream.timing().watermarkMillis(Math.max(0, nextIndex - stride));
  }

  @Override
  public Position getCheckpointMark() {
    return new Position(nextIndex);
  }

  @Override
  public GeneratedSource<T> getCurrentSource() {
    return source;
  }

  @Override
  public void close() {}
}
