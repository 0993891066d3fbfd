package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.beam.pipeline.TranslatedPipeline;
import io.streambox.beam.internal.logical.LogicalPlan;
import io.streambox.beam.internal.logical.StoredState;
import io.streambox.beam.internal.lower.Lowering;
import io.streambox.beam.internal.optimize.Optimizer;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.proto.Stored;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.jspecify.annotations.Nullable;

/**
 * Plans a job. It reads the pipeline into a logical plan, applies the optimizer's rules to that,
 * and lowers the result to the engine's plan and the stages.
 */
public final class PipelineTranslator {
  private PipelineTranslator() {}

  /**
   * Plans a job that may be restored from a snapshot which the caller cannot see. Every operator
   * gets its {@linkplain StoredState#keepingOriginalFormats original state format}.
   *
   * @param defaultEnvironment the id of the environment for transforms that name none. Code whose
   *     environment is {@code EMBEDDED} belongs to this JVM.
   * @throws UnsupportedOperationException naming all that the pipeline needs and the runner lacks
   */
  public static JobPlan translate(
      RunnerApi.Pipeline pipeline, String defaultEnvironment, JobSettings settings) {
    return plan(
        pipeline, defaultEnvironment, settings, StoredState.keepingOriginalFormats(List.of()));
  }

  /**
   * Plans a job whose starting point is known. An operator that is in the snapshot keeps the format
   * of its state, and any other operator gets the best format there is.
   *
   * <p>A job on a Flink cluster keeps the original formats even so. Its savepoints may be where
   * only the cluster can read them, and the planning for their restore would then have to guess.
   *
   * @param restored the manifest of the snapshot that the job begins from, or null if it has none
   * @throws UnsupportedOperationException naming all that the pipeline needs and the runner lacks
   */
  public static JobPlan translate(
      RunnerApi.Pipeline pipeline,
      String defaultEnvironment,
      JobSettings settings,
      Stored.@Nullable Manifest restored) {
    List<Stored.Manifest.Part> parts = restored == null ? List.of() : restored.getPartsList();
    StoredState stored =
        settings.flink().isOnCluster()
            ? StoredState.keepingOriginalFormats(parts)
            : StoredState.of(parts);
    return plan(pipeline, defaultEnvironment, settings, stored);
  }

  private static JobPlan plan(
      RunnerApi.Pipeline proto,
      String defaultEnvironment,
      JobSettings settings,
      StoredState stored) {
    TranslatedPipeline pipeline = TranslatedPipeline.read(proto, defaultEnvironment, settings);
    LogicalPlan optimized = Optimizer.optimize(pipeline.plan(), settings, stored);
    return Lowering.lower(optimized, pipeline, settings, stored);
  }
}
