package io.streambox.beam.internal.job;

import com.google.common.base.Suppliers;
import io.streambox.beam.StreamBoxOptions;
import io.streambox.beam.internal.engine.EmbeddedEngine;
import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.options.WorkerEndpoint;
import io.streambox.beam.internal.page.JobPage;
import io.streambox.beam.internal.proto.Plan;
import io.streambox.beam.internal.proto.Stored;
import io.streambox.beam.internal.proto.WorkerApi;
import io.streambox.beam.internal.remote.RemoteEngine;
import io.streambox.beam.internal.snapshot.Restoration;
import io.streambox.beam.internal.translate.Connectors;
import io.streambox.beam.internal.translate.Explanation;
import io.streambox.beam.internal.translate.JobPlan;
import io.streambox.beam.internal.translate.PipelineTranslator;
import io.streambox.beam.internal.translate.Requirements;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The one way in: from a pipeline's proto to a running job. */
public final class Launcher {
  private static final Logger LOG = LoggerFactory.getLogger(Launcher.class);

  private Launcher() {}

  /**
   * Starts the job. See {@link PipelineTranslator#translate}.
   *
   * @param explanations takes the text of {@code --streamboxExplain}, and the job page's address
   */
  public static RunningJob launch(
      RunnerApi.Pipeline pipeline,
      String defaultEnvironment,
      JobSettings settings,
      Consumer<String> explanations) {
    Requirements.check(pipeline);
    settings.flink().notices().forEach(LOG::warn);
    Integer port = settings.uiPort();
    if (settings.flink().isOnCluster()) {
      if (port != null) {
        LOG.warn("--streamboxUiPort has no effect on a Flink cluster, which has a page of its own");
      }
      return Cluster.find().submit(pipeline, defaultEnvironment, settings, explanations);
    }
    // Stages cannot be used twice, so each attempt translates the pipeline again.
    Job.Attempts attempts =
        (origin, name) -> {
          JobPlan plan = PipelineTranslator.translate(pipeline, defaultEnvironment, settings);
          Restoration restoration = origin.restorationFor(plan);
          Engine engine = open(plan, settings, restoration != null);
          if (settings.explain()) {
            explanations.accept(Explanation.of(plan, engine.describe()));
          }
          return new Attempt(plan, settings, engine, origin, restoration, name);
        };
    Supplier<Stored.Connectors> connectors = Suppliers.memoize(() -> Connectors.of(pipeline));
    if (port == null) {
      return Job.start(settings, connectors, attempts, null);
    }
    JobPage.Listing listing = JobPage.list(port, settings.allowsOtherUsers());
    try {
      explanations.accept("StreamBox's job page is at " + listing.address() + "\n");
      return Job.start(settings, connectors, attempts, listing);
    } catch (RuntimeException | Error e) {
      listing.close();
      throw e;
    }
  }

  private static Engine open(JobPlan plan, JobSettings settings, boolean restores) {
    Plan enginePlan = plan.enginePlan().toBuilder().setRestores(restores).build();
    WorkerEndpoint worker = settings.worker();
    return worker == null
        ? new EmbeddedEngine(enginePlan)
        : new RemoteEngine(worker, enginePlan, opening(plan, settings));
  }

  private static WorkerApi.Open.Builder opening(JobPlan plan, JobSettings settings) {
    WorkerApi.Open.Builder open =
        WorkerApi.Open.newBuilder()
            .setJobName(settings.jobName())
            .setAddsWorkerThreads(settings.addsSpareThreads())
            .setTakesDefaultBudget(
                settings.options().as(StreamBoxOptions.class).getStreamboxMemory() == null);
    plan.stages()
        .forEach(
            (key, stage) ->
                stage
                    .inputWireFormat()
                    .ifPresent(
                        format ->
                            open.addWireInputs(
                                WorkerApi.Open.WireInput.newBuilder()
                                    .setNode(key.node())
                                    .setKind(WorkerApi.Task.Kind.valueOf(key.kind().name()))
                                    .setFormat(format))));
    return open;
  }
}
