package io.streambox.beam.internal.status;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.base.Throwables;
import java.io.UncheckedIOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All that the job's web page shows of a job. Timestamps are milliseconds since 1970. The names of
 * the components, here and in the nested records, are the keys of the JSON that the page serves.
 *
 * @param state RUNNING, DRAINING, CANCELLING, FAILING (before any restart), DONE, CANCELLED or
 *     FAILED
 * @param run the latest attempt, or null if the job has not started or runs on a Flink cluster
 * @param errors the latest failures, oldest first
 */
public record JobStatus(
    String name, String state, @Nullable Run run, List<UserMetric> metrics, List<Failure> errors) {

  /**
   * The job's latest attempt.
   *
   * @param engine where the engine runs, in words
   * @param time where the time goes, which is empty if no page is served
   * @param progress null unless all of the job's input is of a known size
   * @param advice sentences that say what would make the job faster
   */
  public record Run(
      long startedAt,
      long elapsedMillis,
      int restarts,
      String engine,
      List<NodeStats> nodes,
      List<TimeShares.Share> time,
      Memory memory,
      @Nullable Progress progress,
      List<String> advice,
      SnapshotLog.Summary snapshots) {}

  /**
   * The job's use of memory and disk, in bytes. {@code peak} is the most of the budget that has
   * been in use, {@code disk} is what is spilled now, and {@code spilled} is the total ever written
   * to disk. {@code knobLow} and {@code knobHigh} are the fractions of low- and high-urgency tasks'
   * allocations that go to high-bandwidth memory.
   */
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

  /**
   * Holds the JSON mapper, which is slow to make and so is not made until a job's status is wanted.
   */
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
