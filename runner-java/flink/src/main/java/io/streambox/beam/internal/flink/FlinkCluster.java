package io.streambox.beam.internal.flink;

import io.streambox.beam.internal.beam.job.SubmittedPipeline;
import io.streambox.beam.internal.fragment.Fragment;
import io.streambox.beam.internal.fragment.Fragments;
import io.streambox.beam.internal.fragment.SerializedJob;
import io.streambox.beam.internal.job.Cluster;
import io.streambox.beam.internal.job.RunningJob;
import io.streambox.beam.internal.lower.Explanation;
import io.streambox.beam.internal.lower.JobPlan;
import io.streambox.beam.internal.options.FlinkFlags;
import io.streambox.beam.internal.options.JobSettings;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/** Submits a pipeline to a Flink cluster, as a job whose operators each run a fragment. */
public final class FlinkCluster implements Cluster {
  @Override
  public RunningJob submit(
      SubmittedPipeline pipeline, JobSettings settings, Consumer<String> explanations) {
    StreamExecutionEnvironment flink = FlinkSettings.environmentFor(settings);
    String path = flink.getConfiguration().get(StateRecoveryOptions.SAVEPOINT_PATH);
    Savepoint savepoint =
        new Savepoint(
            path == null
                ? List.of()
                : SavepointReader.read(
                    path, () -> FlinkSettings.environmentForOneAttempt(settings)));
    SerializedJob serialized =
        new SerializedJob(
            pipeline,
            settings,
            new FlinkFlags.ClusterChoices(
                flink.getParallelism(), flink.getCheckpointInterval(), JobLineage.assign(flink)),
            savepoint.manifest(pipeline.stepNames()));
    // The client plans from the serialised job, as each subtask will, so that all get the same
    // plan.
    JobPlan plan = serialized.plan(serialized.settings(/* context= */ null));
    List<Fragment> fragments = Fragments.of(plan);
    if (settings.explain()) {
      explanations.accept(explain(plan, fragments));
    }
    if (fragments.isEmpty()) {
      // Flink refuses a job with no operators.
      flink.fromData(0).name("Nothing to do").sinkTo(new DiscardingSink<>());
    }
    if (fragments.stream().anyMatch(fragment -> fragment.kind() == Fragment.Kind.TEST_STREAM)) {
      // With parallel subtasks, a TestStream's records could overtake its watermarks.
      flink.setParallelism(1);
    }
    if (savepoint.lacksOnlyStateless(fragments)) {
      flink.configure(
          new Configuration().set(StateRecoveryOptions.SAVEPOINT_IGNORE_UNCLAIMED_STATE, true));
    }
    new OperatorGraph(flink, serialized).addAll(fragments, savepoint);
    return FlinkJob.start(flink, settings, plan.temporaryFolders());
  }

  private static String explain(JobPlan plan, List<Fragment> fragments) {
    StringBuilder text =
        new StringBuilder(Explanation.of(plan, fragments.size() + " Flink operators"));
    for (Fragment fragment : fragments) {
      text.append("Operator '%s' runs %s%n".formatted(fragment.name(), fragment.nodes()));
    }
    return text.toString();
  }
}
