package io.streambox.benchmarks.driver;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.NativeSteps;
import io.streambox.benchmarks.jobs.CeilingJob;
import io.streambox.benchmarks.jobs.Measurement;
import io.streambox.benchmarks.source.Input;
import io.streambox.benchmarks.workloads.Workload;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Runs workloads, and throws if a run's output is wrong. The expected output is computed here,
 * after the job's JVM has gone, so that it uses none of the job's heap and later rounds can reuse
 * it.
 */
final class CheckedRuns {
  private static final long SEED = 1;

  private final Launcher launcher;
  private final Map<Map.Entry<String, Input>, Digest> expected = new HashMap<>();

  CheckedRuns(Launcher launcher) {
    this.launcher = launcher;
  }

  Series series(Trial trial) {
    return new Series(() -> run(trial));
  }

  /** Returns runs on StreamBox that also fail unless the workload's query is native. */
  Series nativeSeries(Trial trial) {
    Trial explained = trial.withFlags(NativeSteps.FLAGS.toArray(String[]::new));
    return new Series(
        () -> {
          String output = launch(explained);
          Measurement measurement = check(trial, Measurement.parse(output));
          requireNative(launcher, output, NativeSteps::isInQuery, trial.workload().name());
          return measurement;
        });
  }

  /**
   * Throws if the plan that a job printed leaves one of these steps in Java. A baseline is let off,
   * since it may be an older build.
   */
  static void requireNative(
      Launcher launcher, String output, Predicate<String> steps, String what) {
    if (launcher.isBaseline()) {
      return;
    }
    List<String> inJava = NativeSteps.inJava(output, steps);
    if (!inJava.isEmpty()) {
      throw new JobFailedException(
          "%s has steps that are not native:%n%s".formatted(what, String.join("\n", inJava)));
    }
  }

  /**
   * The clock starts when a window closes. A runner that closes it many seconds late has by then
   * done much of the work of the timed events, and its rate would be far too high.
   */
  static void requireTimedLongEnough(Measurement run, int seconds, String what) {
    if (run.seconds() < seconds / 2.0) {
      throw new JobFailedException(
          "%s closed its windows so late that only %.1f of its %d seconds were timed"
              .formatted(what, run.seconds(), seconds));
    }
  }

  Measurement run(Trial trial) {
    return check(trial, Measurement.parse(launch(trial)));
  }

  private String launch(Trial trial) {
    Workload<?, ?> workload = trial.workload();
    List<String> flags = new ArrayList<>(trial.flags());
    Collections.addAll(
        flags,
        "--workload=" + workload.name(),
        "--timing=" + trial.timing().toFlag(),
        "--seed=" + SEED,
        "--verify=false");
    boolean usesAllCores = trial.cores() == 0;
    return (usesAllCores ? launcher : launcher.onCores(trial.cores()))
        .run(trial.runner(), trial.jvmFlags(), trial.runner().job(), flags)
        .output();
  }

  private Measurement check(Trial trial, Measurement measurement) {
    Workload<?, ?> workload = trial.workload();
    Digest reference =
        expected.computeIfAbsent(
            Map.entry(workload.name(), new Input(SEED, measurement.records(), trial.timing())),
            nameAndInput -> workload.expected(nameAndInput.getValue()));
    String runner = launcher.nameOf(trial.runner());
    measurement.digest().verify(reference, workload.name() + " on " + runner);
    logCorrect(workload.name(), runner, measurement);
    return measurement;
  }

  /**
   * Returns runs of only the workload's generator and per-record code, whose rate no runner can
   * exceed.
   */
  Series plainLoopSeries(Workload<?, ?> workload) {
    List<String> flags = List.of("--workload=" + workload.name());
    return new Series(
        () ->
            launcher.measure(Runner.STREAMBOX, Trial.JVM_FLAGS, CeilingJob.class.getName(), flags));
  }

  static void logCorrect(String workload, String runner, Measurement run) {
    System.err.printf(
        "  %-16s %-10s %,14d records %6.1f s %9.3f M/s  output correct%n",
        workload, runner, run.timedRecords(), run.seconds(), run.recordsPerSecond() / 1e6);
  }
}
