package io.streambox.beam.internal.logical;

import java.util.Collection;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.transforms.windowing.NonMergingWindowFn;
import org.apache.beam.sdk.transforms.windowing.WindowFn;
import org.apache.beam.sdk.transforms.windowing.WindowMappingFn;

/** Stands for a WindowFn that only another SDK can run. Java knows only its windows' coder. */
public final class ForeignWindowFn extends NonMergingWindowFn<Object, BoundedWindow> {
  private final Coder<BoundedWindow> coder;

  public ForeignWindowFn(Coder<BoundedWindow> coder) {
    this.coder = coder;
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
  @SuppressWarnings("deprecation") // Beam still requires this method.
  public boolean isCompatible(WindowFn<?, ?> other) {
    return equals(other);
  }

  private static UnsupportedOperationException onlyInHarness() {
    return new UnsupportedOperationException("Only its own SDK can run this WindowFn");
  }
}
