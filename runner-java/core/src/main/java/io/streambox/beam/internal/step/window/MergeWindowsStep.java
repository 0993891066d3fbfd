package io.streambox.beam.internal.step.window;

import io.streambox.beam.internal.beam.JavaSerialization;
import io.streambox.beam.internal.step.FunctionCallSite;
import io.streambox.beam.internal.step.Receiver;
import io.streambox.beam.internal.step.StepContext;
import io.streambox.beam.internal.step.StepFactory;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import org.apache.beam.sdk.transforms.ProcessFunction;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.transforms.windowing.WindowFn;
import org.apache.beam.sdk.values.KV;

/**
 * Runs a custom WindowFn's {@code mergeWindows} for a grouping's merge requests. A result has the
 * form of Beam's {@code merge_windows} transform: the windows that are not merged, and then each
 * merged window with the windows that it replaces. The first list is left empty, because the engine
 * keeps every window that the second does not name.
 */
public final class MergeWindowsStep implements StepFactory {
  private final byte[] serializedFn;
  private final FunctionCallSite site = new FunctionCallSite();

  public MergeWindowsStep(WindowFn<?, ?> windowFn) {
    serializedFn = JavaSerialization.toBytes(windowFn);
  }

  @Override
  @SuppressWarnings("unchecked")
  public Receiver create(StepContext context, List<Receiver> outputs) {
    WindowFn<?, BoundedWindow> windowFn =
        (WindowFn<?, BoundedWindow>) JavaSerialization.fromBytes(serializedFn, "WindowFn");
    ProcessFunction<KV<?, Iterable<BoundedWindow>>, ?> mergeWindows =
        request -> KV.of(request.getKey(), merge(windowFn, request.getValue()));
    return site.newMapStep(context, mergeWindows, outputs.get(0));
  }

  private static <T> KV<?, ?> merge(
      WindowFn<T, BoundedWindow> windowFn, Iterable<BoundedWindow> given) throws Exception {
    List<BoundedWindow> windows = new ArrayList<>();
    given.forEach(windows::add);
    List<KV<BoundedWindow, List<BoundedWindow>>> merges = new ArrayList<>();
    windowFn.mergeWindows(
        windowFn.new MergeContext() {
          @Override
          public Collection<BoundedWindow> windows() {
            return Collections.unmodifiableList(windows);
          }

          @Override
          public void merge(Collection<BoundedWindow> parts, BoundedWindow merged) {
            merges.add(KV.of(merged, List.copyOf(parts)));
          }
        });
    return KV.of(List.of(), merges);
  }
}
