package io.streambox.benchmarks.jobs;

import org.apache.beam.sdk.options.Default;
import org.apache.beam.sdk.options.Description;
import org.apache.beam.sdk.options.StreamingOptions;
import org.apache.beam.sdk.options.Validation;

/** The flags of a job whose input is sent by the load generator, {@code ingress_load}. */
public interface LoadOptions extends StreamingOptions {
  @Description("The path of ingress_load")
  @Validation.Required
  String getLoadProgram();

  void setLoadProgram(String path);

  @Description("Where the job listens")
  @Validation.Required
  String getAddress();

  void setAddress(String address);

  @Description("How many records are sent")
  @Default.Long(100_000_000)
  long getRecords();

  void setRecords(long records);

  @Description("Records a second, or 0 for as many as the job takes")
  @Default.Long(0)
  long getRate();

  void setRate(long rate);
}
