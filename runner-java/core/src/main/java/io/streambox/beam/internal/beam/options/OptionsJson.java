package io.streambox.beam.internal.beam.options;

import org.apache.beam.runners.core.construction.SerializablePipelineOptions;
import org.apache.beam.sdk.options.PipelineOptions;

/** Converts a pipeline's options to and from Beam's JSON, which has them under "options". */
public final class OptionsJson {
  private OptionsJson() {}

  public static String write(PipelineOptions options) {
    return new SerializablePipelineOptions(options).toString();
  }

  /**
   * Parses the options. This also registers Beam's file systems, and makes each {@code
   * RuntimeValueProvider} accessible.
   */
  public static PipelineOptions read(String json) {
    return new SerializablePipelineOptions(json).get();
  }
}
