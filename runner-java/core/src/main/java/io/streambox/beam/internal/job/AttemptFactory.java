package io.streambox.beam.internal.job;

import io.streambox.beam.StreamBoxOptions;
import io.streambox.beam.internal.beam.job.SubmittedPipeline;
import io.streambox.beam.internal.engine.EmbeddedEngine;
import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.lower.Explanation;
import io.streambox.beam.internal.lower.JobPlan;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.options.WorkerEndpoint;
import io.streambox.beam.internal.proto.Plan;
import io.streambox.beam.internal.proto.WorkerApi;
import io.streambox.beam.internal.remote.RemoteEngine;
import io.streambox.beam.internal.snapshot.Restoration;
import io.streambox.beam.internal.snapshot.StoredSnapshot;
import java.util.function.Consumer;

/**
 * Makes each attempt of an embedded job: chooses the snapshot to restore, plans the pipeline, and
 * opens an engine in this process or on a worker. One thread at a time may use it.
 */
final class AttemptFactory {
  private final SubmittedPipeline pipeline;
  private final JobSettings settings;
  private final RecoverySource recovery;
  private final String name;
  private final Consumer<String> explanations;

  /**
   * Makes a factory for one job.
   *
   * @param name the prefix of the names of the attempts' threads
   * @param explanations takes the text of {@code --streamboxExplain}
   */
  AttemptFactory(
      SubmittedPipeline pipeline,
      JobSettings settings,
      RecoverySource recovery,
      String name,
      Consumer<String> explanations) {
    this.pipeline = pipeline;
    this.settings = settings;
    this.recovery = recovery;
    this.name = name;
    this.explanations = explanations;
  }

  /** Returns an attempt that has not started. */
  Attempt create() {
    StoredSnapshot snapshot = recovery.nextSnapshot();
    // Stages cannot be used twice, so each attempt translates the pipeline again. The plan depends
    // on the manifest of the snapshot to restore, so every attempt passes the manifest that the job
    // began from, and gets the same plan.
    JobPlan plan = pipeline.plan(settings, recovery.initialManifest());
    Restoration restoration = snapshot == null ? null : recovery.match(snapshot, plan);
    Engine engine = openEngine(plan, restoration != null);
    if (settings.explain()) {
      explanations.accept(Explanation.of(plan, engine.describe()));
    }
    return new Attempt(plan, settings, engine, recovery, restoration, name);
  }

  private Engine openEngine(JobPlan plan, boolean restores) {
    Plan enginePlan = plan.enginePlan().toBuilder().setRestores(restores).build();
    WorkerEndpoint worker = settings.worker();
    return worker == null
        ? new EmbeddedEngine(enginePlan)
        : new RemoteEngine(worker, enginePlan, openRequest(plan));
  }

  /**
   * Returns the request that opens the job on a worker. It lists the stages that read their input
   * in the wire encoding, so that the worker can send that encoding with their tasks.
   */
  private WorkerApi.Open.Builder openRequest(JobPlan plan) {
    // Unless the user has fixed the parallelism, which also rules out spare threads, the worker's
    // own threads count in dividing the work.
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
