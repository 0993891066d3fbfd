package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.beam.sql.RelNames;
import io.streambox.beam.internal.files.TemporaryFolder;
import io.streambox.beam.internal.logical.LogicalPlan;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.StoredState;
import io.streambox.beam.internal.options.JobSettings;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;

/**
 * A pipeline that has been read from Beam's portable proto.
 *
 * @param plan the logical plan, before any rule has been applied
 * @param harnessTransforms describes the plan's functions to SDK harnesses
 * @param temporaryFolders the folders of the file sinks, to be removed once the job has ended
 * @param foldedTransforms the composites whose parts EXPLAIN does not name
 */
public record TranslatedPipeline(
    LogicalPlan plan,
    HarnessTransforms harnessTransforms,
    List<TemporaryFolder> temporaryFolders,
    FoldedTransforms foldedTransforms) {
  /**
   * Reads the pipeline. Code whose environment is {@code EMBEDDED} belongs to this JVM.
   *
   * @param defaultEnvironment the id of the environment for transforms that name none
   * @param stored describes the snapshot that the job will be restored from
   * @throws UnsupportedOperationException naming all that the pipeline needs and the runner lacks
   */
  public static TranslatedPipeline read(
      RunnerApi.Pipeline pipeline,
      String defaultEnvironment,
      JobSettings settings,
      StoredState stored) {
    RunnerApi.Components named = RelNames.applyTo(pipeline.getComponents(), stored);
    Components components = new Components(named, defaultEnvironment, settings.forcesFnApi());
    Translation translation = new Translation(components, settings, stored);
    List<Operator> operators = translation.translateRoots(pipeline.getRootTransformIdsList());
    LogicalPlan.Properties properties =
        new LogicalPlan.Properties(
            /* defaultEnvironment= */ components.environment(""),
            components.usesHarness(),
            components.isBounded(),
            translation.globalCombineResults);
    return new TranslatedPipeline(
        new LogicalPlan(operators, properties),
        new HarnessTransforms(components),
        translation.sinkFolders.all(),
        settings.foldsExplanation() ? LibraryTransforms.foldedIn(named) : FoldedTransforms.NONE);
  }
}
