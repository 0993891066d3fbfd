package io.streambox.benchmarks.jobs;

import io.streambox.benchmarks.check.WrongOutputException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.values.TypeDescriptors;

/** Create, map and count over three elements, so that its wall time is the runner's overhead. */
public final class TrivialJob {
  private static final List<Long> RESULTS = new CopyOnWriteArrayList<>();

  private TrivialJob() {}

  public static void main(String[] args) {
    Pipeline pipeline = Pipeline.create(PipelineOptionsFactory.fromArgs(args).create());
    pipeline
        .apply(Create.of("to", "be", "counted"))
        .apply(MapElements.into(TypeDescriptors.integers()).via(String::length))
        .apply(Count.globally())
        .apply(ParDo.of(new CollectFn()));
    pipeline.run().waitUntilFinish();
    if (!RESULTS.equals(List.of(3L))) {
      throw new WrongOutputException("three elements were counted as " + RESULTS);
    }
  }

  static final class CollectFn extends DoFn<Long, Void> {
    @ProcessElement
    public void process(@Element Long count) {
      RESULTS.add(count);
    }
  }
}
