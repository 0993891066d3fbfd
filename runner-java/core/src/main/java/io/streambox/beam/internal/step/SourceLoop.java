package io.streambox.beam.internal.step;

import java.io.IOException;
import org.apache.beam.sdk.io.Source;

/** Passes a reader's records on. */
interface SourceLoop {
  /**
   * Starts with the reader's current record. Returns true if the bundle filled first, and false if
   * the reader failed to advance.
   */
  boolean readRecords(Source.Reader<?> reader) throws IOException;
}
