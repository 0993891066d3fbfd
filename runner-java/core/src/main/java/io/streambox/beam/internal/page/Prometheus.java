package io.streambox.beam.internal.page;

import io.streambox.beam.internal.status.Activity;
import io.streambox.beam.internal.status.JobStatus;
import io.streambox.beam.internal.status.NodeStats;
import io.streambox.beam.internal.status.SnapshotLog;
import io.streambox.beam.internal.status.TimeShares;
import io.streambox.beam.internal.status.UserMetric;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SortedMap;

/**
 * Writes jobs' statistics in Prometheus's text format. Prometheus's own client library is not used,
 * since it would add to users' classpaths.
 */
final class Prometheus {
  /**
   * The text of each metric family, by name. The format requires a family's samples to be together.
   */
  private final Map<String, StringBuilder> families = new LinkedHashMap<>();

  private Prometheus() {}

  static String describe(SortedMap<Long, JobStatus> jobs) {
    Prometheus text = new Prometheus();
    jobs.forEach(text::addJob);
    return String.join("", text.families.values());
  }

  private void addJob(long id, JobStatus job) {
    String labels = "job_id=\"" + id + "\"" + label("job_name", job.name());
    add("job_state", "1, with the state as a label", labels + label("state", job.state()), 1);
    job.metrics().forEach(metric -> addUserMetric(labels, metric));
    JobStatus.Run run = job.run();
    if (run == null) {
      return;
    }
    add("job_start_time_seconds", "When it started", labels, run.startedAt() / 1e3);
    add("job_restarts_total", "Restarts after a failure", labels, run.restarts());
    JobStatus.Progress progress = run.progress();
    if (progress != null) {
      add("input_read_ratio", "The share of bounded input read", labels, progress.fraction());
    }
    for (int node = 0; node < run.nodes().size(); node++) {
      NodeStats stats = run.nodes().get(node);
      addNode(labels + label("node", "" + node) + label("step", stats.name()), stats);
    }
    run.time().forEach(share -> addTime(labels, share));
    addMemory(labels, run.memory());
    addCheckpoints(labels, run.snapshots());
  }

  private void addNode(String labels, NodeStats node) {
    add("records_in_total", "Records read or received", labels, node.recordsIn());
    add("records_out_total", "Records given to other nodes", labels, node.recordsOut());
    add("busy_threads", "Threads at work in the node", labels, node.busyThreads());
    add("back_pressure_ratio", "The share of time held back", labels, node.backPressure());
    add(
        "output_delay_seconds",
        "How long the watermark takes to follow the sources'",
        labels,
        node.delayMillis() / 1e3);
    Long watermark = node.watermark();
    if (watermark != null) {
      add("watermark_seconds", "The output watermark, since 1970", labels, watermark / 1e3);
    }
  }

  private void addTime(String jobLabels, TimeShares.Share time) {
    Activity activity = time.activity();
    String labels =
        jobLabels
            + label("kind", activity.kind())
            + label("name", activity.name())
            + label("detail", activity.detail());
    add("time_seconds_total", "Time at work, over all threads", labels, time.seconds());
    add("time_ratio", "The share of the last half minute's work", labels, time.share());
  }

  private void addMemory(String labels, JobStatus.Memory memory) {
    String usedHelp = "Memory in use";
    add("memory_bytes", usedHelp, labels + label("tier", "hbm"), memory.hbm());
    add("memory_bytes", usedHelp, labels + label("tier", "dram"), memory.dram());
    add("memory_bytes", usedHelp, labels + label("tier", "disk"), memory.disk());
    add("memory_bytes", usedHelp, labels + label("tier", "heap"), memory.heap());
    add("memory_budget_bytes", "For HBM and DRAM together", labels, memory.budget());
    add("spilled_bytes_total", "Written to disk", labels, memory.spilled());
    if (memory.hbmBudget() > 0) {
      String knobHelp = "The share of tasks' memory that goes to HBM";
      add("hbm_budget_bytes", "The part of the budget for HBM", labels, memory.hbmBudget());
      add("hbm_knob_ratio", knobHelp, labels + label("urgency", "low"), memory.knobLow());
      add("hbm_knob_ratio", knobHelp, labels + label("urgency", "high"), memory.knobHigh());
    }
  }

  private void addCheckpoints(String labels, SnapshotLog.Summary snapshots) {
    add("checkpoints_total", "Checkpoints taken", labels, snapshots.checkpoints());
    snapshots.latest().stream()
        .filter(entry -> !entry.savepoint())
        .reduce((earlier, later) -> later)
        .ifPresent(
            last -> {
              add("last_checkpoint_time_seconds", "When it began", labels, last.takenAt() / 1e3);
              add(
                  "last_checkpoint_duration_seconds",
                  "How long it took",
                  labels,
                  last.millis() / 1e3);
              add("last_checkpoint_bytes", "Its size", labels, last.bytes());
            });
  }

  /** Every user metric is exported as a gauge, since even Beam's counters can go down. */
  private void addUserMetric(String jobLabels, UserMetric metric) {
    String labels =
        jobLabels
            + label("step", metric.step())
            + label("namespace", metric.namespace())
            + label("name", metric.name());
    metric
        .values()
        .forEach(
            (statistic, value) ->
                add(
                    "user_" + metric.kind(),
                    "A pipeline's own " + metric.kind(),
                    statistic.equals(UserMetric.VALUE) ? labels : labels + label("stat", statistic),
                    value));
  }

  private void add(String shortName, String help, String labels, Number value) {
    String name = "streambox_" + shortName;
    String type = name.endsWith("_total") ? "counter" : "gauge";
    families
        .computeIfAbsent(
            name,
            absent ->
                new StringBuilder(
                    "# HELP " + name + " " + help + "\n# TYPE " + name + " " + type + "\n"))
        .append(name + "{" + labels + "} " + value + "\n");
  }

  private static String label(String name, String value) {
    String escaped = value.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
    return "," + name + "=\"" + escaped + "\"";
  }
}
