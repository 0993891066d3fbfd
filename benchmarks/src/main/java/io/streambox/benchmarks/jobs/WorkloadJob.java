package io.streambox.benchmarks.jobs;

import io.streambox.benchmarks.check.Probe;
import io.streambox.benchmarks.check.ThisProcess;
import io.streambox.benchmarks.workloads.Workload;
import io.streambox.benchmarks.workloads.Workloads;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.options.Default;
import org.apache.beam.sdk.options.Description;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.options.StreamingOptions;
import org.apache.beam.sdk.options.Validation;

/** Runs one workload on the runner that the flags name, and prints a {@link Measurement}. */
public final class WorkloadJob {
  /** The flags besides the runner's own. */
  public interface Options extends StreamingOptions {
    @Description("The workload to run")
    @Validation.Required
    String getWorkload();

    void setWorkload(String workload);

    @Description("The length of the generated stream")
    @Default.Long(10_000_000)
    long getRecords();

    void setRecords(long records);

    @Description("The seed of the generated stream")
    @Default.Long(1)
    long getSeed();

    void setSeed(long seed);

    @Description("Whether to check the output here, after the run. The driver checks it itself.")
    @Default.Boolean(true)
    boolean getVerify();

    void setVerify(boolean verify);
  }

  private WorkloadJob() {}

  public static void main(String[] args) {
    System.out.println(
        run(PipelineOptionsFactory.fromArgs(args).withValidation().as(Options.class)));
  }

  static Measurement run(Options options) {
    Workload<?, ?> workload = Workloads.named(options.getWorkload());
    options.setStreaming(true);
    try (Probe probe = Probe.open()) {
      Pipeline pipeline = Pipeline.create(options);
      workload.addTo(pipeline, options.getSeed(), options.getRecords(), probe);
      PipelineResult.State state = pipeline.run().waitUntilFinish();
      if (state != PipelineResult.State.DONE) {
        throw new IllegalStateException(workload.name() + " ended as " + state);
      }
      Measurement measurement =
          new Measurement(
              options.getRecords(),
              probe.firstRecordToLastResult().toNanos() / 1e9,
              probe.busyCores(),
              ThisProcess.peakResidentBytes(),
              probe.digest());
      if (options.getVerify()) {
        measurement
            .digest()
            .verify(workload.expected(options.getSeed(), options.getRecords()), workload.name());
      }
      return measurement;
    }
  }
}
