package io.streambox.beam.internal.options;

import org.apache.beam.sdk.options.Default;
import org.apache.beam.sdk.options.Description;
import org.apache.beam.sdk.options.PipelineOptions;
import org.jspecify.annotations.Nullable;

/**
 * The flags that have Flink's names and meanings. Beam refuses two declarations of a flag whose
 * defaults differ, so these are registered only when Flink's runner is absent, and are read by
 * name.
 */
@Description("StreamBox flags that are named as the Flink runner's are")
public interface FlinkNamedOptions extends PipelineOptions {
  @Description("How many threads run the job. -1 means one for each core.")
  @Default.Integer(-1)
  Integer getParallelism();

  void setParallelism(Integer value);

  @Description("How many groups keys are divided into. -1 means 1024.")
  @Default.Integer(-1)
  Integer getMaxParallelism();

  void setMaxParallelism(Integer value);

  @Description("The most elements between a DoFn's @StartBundle and @FinishBundle.")
  @Nullable Long getMaxBundleSize();

  void setMaxBundleSize(Long value);

  @Description("The most milliseconds between a DoFn's @StartBundle and @FinishBundle.")
  @Nullable Long getMaxBundleTimeMills();

  void setMaxBundleTimeMills(Long value);

  @Description("Milliseconds between checkpoints, which need --streamboxCheckpointDir.")
  @Default.Long(-1)
  Long getCheckpointingInterval();

  void setCheckpointingInterval(Long value);

  @Description(
      "How many times a job that fails is restarted. -1 means 3 with checkpoints, and otherwise none.")
  @Default.Integer(-1)
  Integer getNumberOfExecutionRetries();

  void setNumberOfExecutionRetries(Integer value);

  @Description("Milliseconds to wait before a restart. -1 means 1000.")
  @Default.Long(-1)
  Long getExecutionRetryDelay();

  void setExecutionRetryDelay(Long value);

  @Description("A savepoint to begin from.")
  @Nullable String getSavepointPath();

  void setSavepointPath(String value);

  @Description("Whether to drop a snapshot's state for steps that are no longer in the pipeline.")
  @Default.Boolean(false)
  Boolean getAllowNonRestoredState();

  void setAllowNonRestoredState(Boolean value);
}
