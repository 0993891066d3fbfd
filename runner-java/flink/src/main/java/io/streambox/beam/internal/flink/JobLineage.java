package io.streambox.beam.internal.flink;

import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptionsInternal;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.jspecify.annotations.Nullable;

/**
 * Chooses a job's lineage: an id that the job shares with the jobs that resume from its retained
 * checkpoints, so that they find its file sinks' temporary folders. The lineage is the first half
 * of Flink's job id, which is in the path of each checkpoint and so need not be stored.
 */
final class JobLineage {
  /** Matches the end of a checkpoint's path, and captures the first half of the job id in it. */
  private static final Pattern CHECKPOINT =
      Pattern.compile("/(\\p{XDigit}{16})\\p{XDigit}{16}/chk-\\d+(/(_metadata)?)?$");

  private static final int LINEAGE_HEX_DIGITS = 16;

  private JobLineage() {}

  /**
   * Chooses Flink's id for the job, and returns the lineage. Returns null if the job takes no
   * checkpoints, or if its deployment has already fixed the id.
   */
  static @Nullable String assign(StreamExecutionEnvironment flink) {
    if (flink.getCheckpointInterval() < 0
        || flink.getConfiguration().get(PipelineOptionsInternal.PIPELINE_FIXED_JOB_ID) != null) {
      return null;
    }
    String restored = flink.getConfiguration().get(StateRecoveryOptions.SAVEPOINT_PATH);
    Matcher checkpoint = CHECKPOINT.matcher(Objects.requireNonNullElse(restored, ""));
    String random = JobID.generate().toHexString();
    String lineage =
        checkpoint.find() ? checkpoint.group(1) : random.substring(0, LINEAGE_HEX_DIGITS);
    flink.configure(
        new Configuration()
            .set(
                PipelineOptionsInternal.PIPELINE_FIXED_JOB_ID,
                lineage + random.substring(LINEAGE_HEX_DIGITS)));
    return lineage;
  }
}
