package io.streambox.benchmarks.jobs;

import io.streambox.benchmarks.check.ThisProcess;
import io.streambox.benchmarks.check.WrongOutputException;
import io.streambox.benchmarks.workloads.SpillCase;
import java.util.concurrent.atomic.LongAdder;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;

/**
 * Runs a {@link SpillCase}, which is a pipeline that must hold all of its input at once. It checks
 * the sum of the outputs, and prints its seconds and peak resident bytes.
 */
public final class SpillJob {
  private static final LongAdder SUM = new LongAdder();

  /** The flags that this job adds to Beam's. */
  public interface Options extends PipelineOptions {
    SpillCase getSpillCase();

    void setSpillCase(SpillCase value);

    long getSpilledRecords();

    void setSpilledRecords(long value);
  }

  private SpillJob() {}

  public static void main(String[] args) {
    Options options = PipelineOptionsFactory.fromArgs(args).as(Options.class);
    Pipeline pipeline = Pipeline.create(options);
    options
        .getSpillCase()
        .addTo(pipeline, options.getSpilledRecords())
        .apply("Total", ParDo.of(new AddFn()));
    PipelineResult job = pipeline.run();
    long startNanos = System.nanoTime();
    job.waitUntilFinish();
    double seconds = (System.nanoTime() - startNanos) / 1e9;
    long sum = SUM.sumThenReset();
    long expected = options.getSpillCase().expectedSum(options.getSpilledRecords());
    if (sum != expected) {
      throw new WrongOutputException("the sum is %d, and not %d".formatted(sum, expected));
    }
    System.out.println("seconds " + seconds);
    System.out.println("peak " + ThisProcess.peakResidentBytes());
  }

  static final class AddFn extends DoFn<Long, Void> {
    @ProcessElement
    public void process(@Element Long partialSum) {
      SUM.add(partialSum);
    }
  }
}
