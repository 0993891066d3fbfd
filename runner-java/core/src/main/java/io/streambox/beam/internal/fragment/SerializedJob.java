package io.streambox.beam.internal.fragment;

import io.streambox.beam.StreamBoxOptions;
import io.streambox.beam.internal.beam.job.SubmittedPipeline;
import io.streambox.beam.internal.beam.options.HarnessOptions;
import io.streambox.beam.internal.beam.options.OptionsJson;
import io.streambox.beam.internal.options.FlinkFlags;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.proto.Stored;
import io.streambox.beam.internal.translate.JobPlan;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * All that a subtask needs to plan the pipeline for itself, in a form that Flink can send to the
 * cluster. The client and every subtask, after any restart too, get the same plan from it.
 */
public final class SerializedJob implements Serializable {
  private final byte[] pipeline;
  private final String defaultEnvironment;
  private final String options;
  private final byte[] harnessOptions;

  /** A {@code Manifest} of the state that the job begins from, or empty if that is not known. */
  private final byte[] restoredManifest;

  /**
   * Serialises a job.
   *
   * @param restoredSchemas each operator's {@link SubtaskCheckpoints#stateSchema} in the savepoint
   *     that the job begins from
   */
  public SerializedJob(
      SubmittedPipeline pipeline,
      JobSettings settings,
      FlinkFlags.ClusterChoices choices,
      List<byte[]> restoredSchemas) {
    this.pipeline = pipeline.toBytes();
    this.defaultEnvironment = pipeline.defaultEnvironment();
    this.options = FlinkFlags.forSubtasks(settings.options(), choices);
    this.harnessOptions = settings.harnessOptions().toBytes();
    // Each operator that reads a view stores that view's part, so there may be duplicates.
    this.restoredManifest =
        Stored.Manifest.newBuilder()
            .addAllParts(
                restoredSchemas.stream()
                    .flatMap(schema -> parse(schema).getPartsList().stream())
                    .distinct()
                    .toList())
            .build()
            .toByteArray();
  }

  private static Stored.Manifest parse(byte[] manifest) {
    try {
      return Stored.Manifest.parseFrom(manifest);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns the settings of one subtask. {@code context} is null for a caller that only plans. */
  public JobSettings settings(@Nullable SubtaskContext context) {
    StreamBoxOptions flags = OptionsJson.read(options).as(StreamBoxOptions.class);
    if (context != null) {
      flags.setStreamboxMemory((context.memoryBytes() >> 10) + "k");
      flags.setStreamboxSpillDir(
          Objects.requireNonNullElse(flags.getStreamboxSpillDir(), context.spillDirectory()));
    }
    return JobSettings.from(flags, unused -> HarnessOptions.fromBytes(harnessOptions));
  }

  public JobPlan translate(JobSettings settings) {
    return SubmittedPipeline.fromBytes(pipeline, defaultEnvironment)
        .translate(settings, restoredManifest.length == 0 ? null : parse(restoredManifest));
  }
}
