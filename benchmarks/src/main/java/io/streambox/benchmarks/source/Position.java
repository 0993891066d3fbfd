package io.streambox.benchmarks.source;

import java.io.Serializable;
import org.apache.beam.sdk.io.UnboundedSource;

/** A reader's checkpoint. Records can always be generated again, so nothing is acknowledged. */
public record Position(long nextIndex) implements UnboundedSource.CheckpointMark, Serializable {
  @Override
  public void finalizeCheckpoint() {}
}
