package io.streambox.beam.internal.step;

import io.streambox.beam.internal.beam.dofn.ClaimListener;
import io.streambox.beam.internal.beam.dofn.DoFnInstance;
import io.streambox.beam.internal.beam.dofn.RestrictionCall;
import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.engine.Task;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.splittabledofn.RestrictionTracker;
import org.apache.beam.sdk.transforms.splittabledofn.SplitResult;
import org.apache.beam.sdk.transforms.splittabledofn.TimestampObservingWatermarkEstimator;
import org.apache.beam.sdk.transforms.splittabledofn.WatermarkEstimator;
import org.apache.beam.sdk.values.KV;
import org.joda.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Processes what {@link InitialRestrictions} made, and hands back to the engine what is left.
 *
 * <p>A restriction is split from within a claim, on the DoFn's own thread, so neither its tracker
 * nor its estimator is ever used by two threads.
 */
final class ProcessRestrictions extends ClaimListener implements Receiver {

  /** Keeps a DoFn that resumes at once with nothing done from spinning. */
  private static final long IDLE_DELAY_MILLIS = 1;

  private final DoFnInstance instance;
  private final StageContext stage;

  private final boolean holdsWindow;
  private final SplitPolicy splitPolicy;
  private final RowSink.Writer residuals;
  private Consumer<ByteBuffer> residualDestination = bundle -> {};

  private @Nullable Run run;

  /** A task that has had to give up some of one restriction gives up the ones after it whole. */
  private @Nullable Task splitTask;

  private int elementsPerResidual;
  private long sharedElements;

  private record Residual(Object value, long watermark) {}

  private static final class Run {
    final RestrictionCall call;
    final long timestamp;
    final Metadata metadata;
    final RestrictionTracker<Object, Object> tracker;
    final WatermarkEstimator<?> estimator;
    final long startMillis;
    boolean hasClaimed;
    long nextSplitCheck;

    /** What a checkpoint has left. It goes back once the DoFn has said when to resume. */
    @Nullable Residual checkpoint;

    Run(long startMillis, RestrictionCall call, long timestamp, Metadata metadata) {
      this.startMillis = startMillis;
      this.call = call;
      this.timestamp = timestamp;
      this.metadata = metadata;
      this.tracker = call.newTracker();
      this.estimator = call.newEstimator();
    }
  }

  /**
   * {@code input} is what writes the stage's input. If {@code holdsWindow}, the watermark stays
   * within an unfinished element's window, so that its side inputs are kept.
   */
  ProcessRestrictions(DoFnInstance instance, RowSink input, boolean bounded, boolean holdsWindow) {
    this.instance = instance;
    this.stage = instance.context().stage();

    this.holdsWindow = holdsWindow;
    this.splitPolicy = SplitPolicy.of(bounded, stage.settings(), stage.bundleDuration());
    this.residuals =
        input.newWriter(instance.context(), bundle -> residualDestination.accept(bundle));
    instance.context().register(residuals);
  }

  /** Lets the estimator of the element in hand see the timestamps that go to {@code output}. */
  static Receiver observed(Receiver output, Supplier<@Nullable WatermarkEstimator<?>> estimator) {
    return (value, timestamp, metadata) -> {
      if (estimator.get() instanceof TimestampObservingWatermarkEstimator<?> observer) {
        observer.observeTimestamp(Instant.ofEpochMilli(timestamp));
      }
      output.accept(value, timestamp, metadata);
    };
  }

  @Nullable WatermarkEstimator<?> estimator() {
    return run == null ? null : run.estimator;
  }

  @Override
  @SuppressWarnings("ReferenceEquality")
  public void accept(@Nullable Object value, long timestamp, Metadata metadata) {
    try {
      instance.context().enter();

      KV<?, ?> paired = (KV<?, ?>) Objects.requireNonNull(value);
      KV<?, ?> progress = (KV<?, ?>) paired.getValue();
      RestrictionCall call = new RestrictionCall(instance, paired.getKey(), timestamp, metadata);
      call.setRestriction(progress.getKey(), progress.getValue());
      if (stage.task().has(Task.DRAINS) && !call.truncate()) {
        return;
      } else if (stage.task() == splitTask) {
        shareUnstarted(
            KV.of(call.element(), KV.of(call.restriction(), call.watermarkEstimatorState())),
            timestamp,
            metadata);
      } else {
        process(call, timestamp, metadata);
      }
    } catch (Throwable e) {
      throw instance.context().fail(e);
    }
  }

  private void shareUnstarted(@Nullable Object value, long timestamp, Metadata metadata) {
    residualDestination = bundle -> stage.engine().share(stage.task(), bundle, EventTime.MIN);
    residuals.receiver().accept(value, timestamp, metadata);
    if (++sharedElements % elementsPerResidual == 0) {
      residuals.finishBundle();
    }
  }

  private void process(RestrictionCall call, long timestamp, Metadata metadata) {
    Run current = new Run(stage.clock().millis(), call, timestamp, metadata);
    run = current;
    DoFn.ProcessContinuation continuation = call.process(current.tracker, current.estimator, this);
    if (continuation.shouldResume() && current.checkpoint == null) {
      current.checkpoint = split(current, 0);
    }
    Residual left = current.checkpoint;
    if (left != null) {
      long delay =
          Math.max(
              continuation.resumeDelay().getMillis(), current.hasClaimed ? 0 : IDLE_DELAY_MILLIS);
      handBack(
          current,
          left,
          bundle -> stage.engine().resumeLater(stage.task(), bundle, left.watermark(), delay));
    }
    current.tracker.checkDone();
    run = null;
  }

  @Override
  public void onClaimed(Object position) {
    Run current = Objects.requireNonNull(run, "A tracker was used after its call had returned");
    long now = stage.clock().millis();
    if (!current.hasClaimed) {
      current.hasClaimed = true;
      stage.throwIfFailedOrStopped();
      current.nextSplitCheck =
          stage.clock().deadlineIn(splitPolicy.firstIntervalMillis(now - current.startMillis));
    } else if (now >= current.nextSplitCheck && current.checkpoint == null) {
      splitIfAdvised(current);
    }
  }

  private void splitIfAdvised(Run current) {
    stage.throwIfFailedOrStopped();
    current.nextSplitCheck = stage.clock().deadlineIn(splitPolicy.intervalMillis());
    double kept =
        splitPolicy.fractionToKeep(
            stage.engine().advise(stage.task()), stage.clock().millis() - current.startMillis);
    if (kept == 1) {
      return;
    }
    splitTask = stage.task();
    elementsPerResidual = SplitPolicy.elementsPerResidual(splitTask);
    Residual left = split(current, kept);
    if (kept == 0) {
      current.checkpoint = left;
    } else if (left != null) {
      handBack(
          current, left, bundle -> stage.engine().share(stage.task(), bundle, left.watermark()));
    }
  }

  /** The estimator is read first, so that it cannot have passed what the residual will output. */
  private @Nullable Residual split(Run current, double fraction) {
    RestrictionCall call = current.call;
    long estimate = current.estimator.currentWatermark().getMillis();
    long watermark =
        holdsWindow ? Math.min(estimate, call.window().maxTimestamp().getMillis()) : estimate;
    Object estimatorState = current.estimator.getState();
    SplitResult<Object> result = current.tracker.trySplit(fraction);
    if (result == null || result.getResidual() == null) {
      return null;
    }
    return new Residual(
        KV.of(call.element(), KV.of(result.getResidual(), estimatorState)), watermark);
  }

  private void handBack(Run current, Residual residual, Consumer<ByteBuffer> destination) {
    residualDestination = destination;
    residuals.receiver().accept(residual.value(), current.timestamp, current.metadata);
    residuals.finishBundle();
  }
}
