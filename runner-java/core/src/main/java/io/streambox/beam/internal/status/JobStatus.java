package io.streambox.beam.internal.status;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.base.Throwables;
import java.io.UncheckedIOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All that the job page shows of a job. Times are milliseconds since 1970.
 *
 * @param state RUNNING, DRAINING, CANCELLING, FAILING (before any restart), DONE, CANCELLED or
 *     FAILED
 * @param run null unless the job runs on an engine that this can see
 * @param errors the latest, oldest first
 */
public record JobStatus(
    String name, String state, @Nullable Run run, List<UserMetric> metrics, List<Failure> errors) {

  /**
   * The job's latest attempt.
   *
   * @param engine where it runs, in words
   * @param progress null unless all of its input is of a known size
   * @param advice what would make it faster, in sentences
   */
  public record Run(
      long startedAt,
      long elapsedMillis,
      int restarts,
      String engine,
      List<NodeStats> nodes,
      Memory memory,
      @Nullable Progress progress,
      List<String> advice,
      SnapshotLog.Summary snapshots) {}

  /** In bytes. The knob is the shares of low and high tasks' slabs that go to HBM. */
  public record Memory(
      long budget,
      long peak,
      long dram,
      long hbm,
      long hbmBudget,
      long disk,
      long spilled,
      long heap,
      long heapLimit,
      double knobLow,
      double knobHigh) {}

  /** How much of the input has been read, and how long the rest will take if that can be told. */
  public record Progress(double fraction, @Nullable Long secondsLeft) {}

  public record Failure(long at, String message, String stack) {
    public static Failure of(String message, Throwable cause) {
      return new Failure(
          System.currentTimeMillis(), message, Throwables.getStackTraceAsString(cause));
    }
  }

  /** Not made until a job is watched, since it is slow to start. */
  private static final class Json {
    static final ObjectMapper MAPPER = new ObjectMapper();
  }

  public static JobStatus parse(String json) throws JsonProcessingException {
    return Json.MAPPER.readValue(json, JobStatus.class);
  }

  public String toJson() {
    try {
      return Json.MAPPER.writeValueAsString(this);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }
}
