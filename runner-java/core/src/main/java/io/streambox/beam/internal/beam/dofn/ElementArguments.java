package io.streambox.beam.internal.beam.dofn;

import io.streambox.beam.internal.bundle.Metadata;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.state.State;
import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.state.Timer;
import org.apache.beam.sdk.state.TimerMap;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.SerializableFunction;
import org.apache.beam.sdk.transforms.reflect.DoFnInvoker;
import org.apache.beam.sdk.transforms.splittabledofn.RestrictionTracker;
import org.apache.beam.sdk.transforms.splittabledofn.WatermarkEstimator;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.transforms.windowing.PaneInfo;
import org.apache.beam.sdk.values.CausedByDrain;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.ValueKind;
import org.joda.time.Instant;
import org.jspecify.annotations.Nullable;

/** Supplies the parameters of a DoFn's method to Beam's invoker, from the element's context. */
public abstract class ElementArguments extends ElementContext
    implements DoFnInvoker.ArgumentProvider<Object, Object> {

  protected ElementArguments(
      DoFnInstance instance, @Nullable Object element, long timestamp, Metadata metadata) {
    super(instance, element, timestamp, metadata);
  }

  @Override
  public DoFn<Object, Object>.ProcessContext processContext(DoFn<Object, Object> fn) {
    return this;
  }

  @Override
  public @Nullable Object element(DoFn<Object, Object> fn) {
    return element;
  }

  @Override
  @SuppressWarnings("unchecked")
  public @Nullable Object schemaElement(int index) {
    return ((SerializableFunction<@Nullable Object, ?>) instance.elementConverters.get(index))
        .apply(element);
  }

  @Override
  public Instant timestamp(DoFn<Object, Object> fn) {
    return timestamp();
  }

  @Override
  public BoundedWindow window() {
    return metadata.onlyWindow();
  }

  @Override
  public PaneInfo paneInfo(DoFn<Object, Object> fn) {
    return pane();
  }

  @Override
  public @Nullable String currentRecordId(DoFn<Object, Object> fn) {
    return currentRecordId();
  }

  @Override
  public @Nullable Long currentRecordOffset(DoFn<Object, Object> fn) {
    return currentRecordOffset();
  }

  @Override
  public CausedByDrain causedByDrain(DoFn<Object, Object> fn) {
    return causedByDrain();
  }

  @Override
  public ValueKind valueKind(DoFn<Object, Object> fn) {
    return valueKind();
  }

  @Override
  public PipelineOptions pipelineOptions() {
    return getPipelineOptions();
  }

  @Override
  public @Nullable Object sideInput(String name) {
    return sideInput(instance.sideInputs.viewNamed(name));
  }

  @Override
  public DoFn.OutputReceiver<Object> outputReceiver(DoFn<Object, Object> fn) {
    return this;
  }

  @Override
  public DoFn.OutputReceiver<Row> outputRowReceiver(DoFn<Object, Object> fn) {
    return rowReceiver(DoFnOutputs.MAIN);
  }

  @Override
  public DoFn.MultiOutputReceiver taggedOutputReceiver(DoFn<Object, Object> fn) {
    return this;
  }

  @Override
  public DoFn.BundleFinalizer bundleFinalizer() {
    return instance;
  }

  @Override
  public @Nullable Object key() {
    return instance.stateAndTimers().key();
  }

  @Override
  public State state(String id, boolean alwaysFetched) {
    return instance.stateAndTimers().state(id);
  }

  @Override
  public Timer timer(String id) {
    return instance.stateAndTimers().timer(id, timestamp);
  }

  @Override
  public TimerMap timerFamily(String id) {
    return instance.stateAndTimers().timerFamily(id, timestamp);
  }

  // Beam allows the remaining parameters only in methods for timers or restrictions, whose
  // arguments come from a subclass, and in methods that have no element.

  private static UnsupportedOperationException unavailable(String parameter) {
    return new UnsupportedOperationException(parameter + " is not available in this method");
  }

  @Override
  public DoFn<Object, Object>.StartBundleContext startBundleContext(DoFn<Object, Object> fn) {
    throw unavailable("StartBundleContext");
  }

  @Override
  public DoFn<Object, Object>.FinishBundleContext finishBundleContext(DoFn<Object, Object> fn) {
    throw unavailable("FinishBundleContext");
  }

  @Override
  public DoFn<Object, Object>.OnTimerContext onTimerContext(DoFn<Object, Object> fn) {
    throw unavailable("OnTimerContext");
  }

  @Override
  public DoFn<Object, Object>.OnWindowExpirationContext onWindowExpirationContext(
      DoFn<Object, Object> fn) {
    throw unavailable("OnWindowExpirationContext");
  }

  @Override
  public Instant fireTimestamp(DoFn<Object, Object> fn) {
    throw unavailable("@FireTimestamp");
  }

  @Override
  public TimeDomain timeDomain(DoFn<Object, Object> fn) {
    throw unavailable("TimeDomain");
  }

  @Override
  public @Nullable Object restriction() {
    throw unavailable("@Restriction");
  }

  @Override
  public RestrictionTracker<?, ?> restrictionTracker() {
    throw unavailable("RestrictionTracker");
  }

  @Override
  public @Nullable Object watermarkEstimatorState() {
    throw unavailable("@WatermarkEstimatorState");
  }

  @Override
  public WatermarkEstimator<?> watermarkEstimator() {
    throw unavailable("WatermarkEstimator");
  }

  @Override
  public String timerId(DoFn<Object, Object> fn) {
    throw unavailable("@TimerId");
  }
}
