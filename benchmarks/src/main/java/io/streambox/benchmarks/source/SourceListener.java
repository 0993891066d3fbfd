package io.streambox.benchmarks.source;

import java.io.Serializable;

/** Receives progress from every reader of a {@link GeneratedSource}, on the reader's thread. */
public interface SourceListener extends Serializable {
  /**
   * The value of {@link #readableUntil} that ends the stream before the index that was asked about.
   */
  long ENDED = -1;

  /** A reader is about to produce its first record, or its first since a checkpoint. */
  void onReaderStart();

  /** A reader's watermark has passed a window's end, some records after its previous report. */
  void onWatermarkPassed(long windowEndMillis, long recordsSinceLastReport);

  /**
   * Returns the index at which the reader must call this again, or {@link #ENDED}. If the result is
   * not greater than {@code index}, the reader has no record for now.
   */
  default long readableUntil(long index) {
    return Long.MAX_VALUE;
  }
}
