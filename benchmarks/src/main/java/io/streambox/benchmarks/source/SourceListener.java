package io.streambox.benchmarks.source;

import java.io.Serializable;

/**
 * Receives progress from every reader of a {@link GeneratedSource}, and tells each how far it may
 * read. It is called on the reader's thread.
 */
public interface SourceListener extends Serializable {
  /**
   * The value of {@link #firstUnreadableIndex} that ends the stream before the index that was asked
   * about.
   */
  long ENDED = -1;

  /** A reader is about to produce its first record, or its first since a checkpoint. */
  void onReaderStart();

  /** A reader's watermark has passed a window's end, some records after its previous report. */
  void onWatermarkPassed(long windowEndMillis, long recordsSinceLastReport);

  /**
   * Returns the index in the stream of the first record that the reader may not read yet, or {@link
   * #ENDED}. {@code index} is that of the reader's next record. The reader calls this again when it
   * reaches the result, so it has no record for now if the result is not greater than {@code
   * index}.
   */
  default long firstUnreadableIndex(long index) {
    return Long.MAX_VALUE;
  }
}
