package io.streambox.tests;

import static org.apache.beam.sdk.values.TypeDescriptors.longs;
import static org.junit.Assert.assertEquals;

import io.streambox.tests.support.OnCompiledAndFnApiStages;
import java.util.List;
import java.util.function.Function;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Redistribute;
import org.apache.beam.sdk.transforms.Reshuffle;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.transforms.windowing.GlobalWindow;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.junit.Test;

/**
 * What connectors rely on when they reshuffle bounded input. A bundle here is Beam's.
 *
 * <p>Each test runs on compiled stages, and again over the Fn API. {@code assertPlanHasStep} looks
 * in EXPLAIN for a step, by where it runs, a part of its name and a part of its description.
 */
@SuppressWarnings("deprecation")
public class ReshuffleTest extends OnCompiledAndFnApiStages {
  private static final long COUNT = 30_000;

  private static final class BundleSizeFn extends DoFn<Object, Long> {
    private long size;

    @ProcessElement
    public void process() {
      size++;
    }

    @FinishBundle
    public void finish(FinishBundleContext context) {
      if (size > 0) {
        context.output(size, GlobalWindow.INSTANCE.maxTimestamp(), GlobalWindow.INSTANCE);
      }
      size = 0;
    }
  }

  private static PCollection<Long> numbers(Pipeline p) {
    return p.apply(GenerateSequence.from(0).to(COUNT));
  }

  private static PCollection<KV<Long, Long>> withOneKey(Pipeline p) {
    return numbers(p).apply(WithKeys.<Long, Long>of(0L).withKeyType(longs()));
  }

  private List<Long> bundleSizes(Function<Pipeline, PCollection<?>> query) {
    return run(p -> query.apply(p).apply(ParDo.of(new BundleSizeFn())), "--parallelism=8")
        .outputs()
        .values();
  }

  @Test
  public void aKeysValuesComeInOneBundle() {
    assertEquals(List.of(COUNT), bundleSizes(p -> withOneKey(p).apply(Reshuffle.of())));
    assertEquals(List.of(COUNT), bundleSizes(p -> withOneKey(p).apply(Redistribute.byKey())));
  }

  @Test
  public void oneBucketIsOneBundle() {
    assertEquals(
        List.of(COUNT),
        bundleSizes(p -> numbers(p).apply(Reshuffle.<Long>viaRandomKey().withNumBuckets(1))));
  }

  @Test
  public void randomKeysAreNotGrouped() {
    run(p -> numbers(p).apply(Reshuffle.viaRandomKey()))
        .assertPlanHasStep("native", "Reshuffle", "shared among the threads");
  }
}
