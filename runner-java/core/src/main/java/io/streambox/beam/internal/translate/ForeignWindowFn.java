package io.streambox.beam.internal.translate;

import java.util.Collection;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.transforms.windowing.NonMergingWindowFn;
import org.apache.beam.sdk.transforms.windowing.WindowFn;
import org.apache.beam.sdk.transforms.windowing.WindowMappingFn;
import org.apache.beam.sdk.util.construction.WindowingStrategyTranslation;

/** Stands for a WindowFn that only a harness can run. All that is known of it is its coder. */
final class ForeignWindowFn extends NonMergingWindowFn<Object, BoundedWindow> {
  private final Coder<BoundedWindow> coder;

  private ForeignWindowFn(Coder<BoundedWindow> coder) {
    this.coder = coder;
  }

  /** Java's own WindowFn, if it has one that means the same. */
  static WindowFn<?, ?> orJava(RunnerApi.WindowingStrategy strategy, Coders coders) {
    try {
      return WindowingStrategyTranslation.windowFnFromProto(strategy.getWindowFn());
    } catch (IllegalArgumentException unknownOrFinerThanMillis) {
      if (strategy
          .getWindowFn()
          .getUrn()
          .equals(WindowingStrategyTranslation.SERIALIZED_JAVA_WINDOWFN_URN)) {
        throw unknownOrFinerThanMillis;
      }
      return new ForeignWindowFn(coders.windows(strategy.getWindowCoderId()));
    }
  }

  @Override
  public Coder<BoundedWindow> windowCoder() {
    return coder;
  }

  @Override
  public Collection<BoundedWindow> assignWindows(AssignContext context) {
    throw onlyInHarness();
  }

  @Override
  public WindowMappingFn<BoundedWindow> getDefaultWindowMappingFn() {
    throw onlyInHarness();
  }

  @Override
  @SuppressWarnings("deprecation") // Beam still requires it.
  public boolean isCompatible(WindowFn<?, ?> other) {
    return equals(other);
  }

  private static UnsupportedOperationException onlyInHarness() {
    return new UnsupportedOperationException("Only its own SDK can run this WindowFn");
  }
}
