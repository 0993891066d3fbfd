package io.streambox.beam.internal.stage;

import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.Outcome;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.step.BundleDuration;
import io.streambox.beam.internal.step.BundleLimits;
import io.streambox.beam.internal.step.CoarseClock;
import io.streambox.beam.internal.step.Lifecycle;
import io.streambox.beam.internal.step.Receiver;
import io.streambox.beam.internal.step.StageContext;
import io.streambox.beam.internal.step.StageInput;
import io.streambox.beam.internal.step.StepContext;
import io.streambox.beam.internal.step.StepFailure;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.function.Function;
import org.apache.beam.sdk.transforms.DoFn;
import org.jspecify.annotations.Nullable;

/** One thread's instance of a compiled stage. Its steps are set up for the first task with data. */
final class CompiledStageRunner extends BundleLimits implements Stage.Runner, StageContext {
  /** How long an unbounded source is read before it reports its watermark. */
  private static final long READ_MILLIS = 10;

  /**
   * A stage that folds may instead read for this part of the target delay. Its bundle still ends as
   * soon as the reader has no record.
   */
  private static final long FOLDING_DELAY_DIVISOR = 10;

  /** Whatever that delay is, because checkpoints and drains wait for the bundle too. */
  private static final long LONGEST_READ_MILLIS = 100;

  /** A bundle that emits little would not otherwise hear that a snapshot is waiting. */
  private static final long ASK_EVERY_MILLIS = 100;

  private record Registered(StepContext step, Lifecycle lifecycle, boolean hasBundleMethods) {}

  private interface Action {
    void apply(Lifecycle lifecycle) throws Exception;
  }

  private final CompiledStage stage;
  private final Stage.Host host;
  private final StepContext root;

  /** Downstream first. */
  private final List<Registered> lifecycles = new ArrayList<>();

  private StageInput.@Nullable Feeder feeder;
  private @Nullable Task task;
  private @Nullable StepFailure failure;
  private final List<Runnable> finalizers = new ArrayList<>();
  private long readMillis = READ_MILLIS;
  private boolean inBundle;
  private boolean toldToYield;
  private boolean toldToHandBack;
  private long askAtMillis;
  private boolean hasBundleMethods;
  private long bundleStartMillis;

  // Spent in the user's methods that start and finish this bundle, and the one before.
  private long overheadNanos;
  private long lastOverheadNanos;

  /** Spent on the work downstream, which is no part of that. */
  private long emitNanos;

  CompiledStageRunner(CompiledStage stage, Stage.Host host) {
    super(host.clock());
    this.stage = stage;
    this.host = host;
    this.root = new StepContext(stage.root.id(), stage.root.name(), this, host.metrics());
  }

  @Override
  public Outcome run(Task next) {
    task = next;
    toldToYield = false;
    toldToHandBack = false;
    askAtMillis = clock().deadlineIn(ASK_EVERY_MILLIS);
    try {
      StageInput.Feeder input = feederFor(next);
      root.enter();
      Outcome outcome = input.feed(next);
      finishBundle();
      return outcome;
    } catch (Throwable e) {
      StepFailure latest = root.fail(e);
      throw failure != null ? failure : latest;
    }
  }

  private StageInput.Feeder feederFor(Task next) {
    if (next.kind() == Task.Kind.SPLIT_SOURCE) {
      return stage.root.input().newFeeder(root, this, Receiver.DISCARD);
    }
    if (feeder == null) {
      feeder = stage.root.input().newFeeder(root, this, setUpSteps());
    }
    return feeder;
  }

  private Receiver setUpSteps() {
    Map<Integer, Receiver> receivers = new HashMap<>();
    Function<CompiledStage.Wire, Receiver> connect =
        wire -> wire.fanOut().to(wire.readers().stream().map(receivers::get).toList());
    for (int i = stage.steps.size() - 1; i >= 0; i--) {
      CompiledStage.Step step = stage.steps.get(i);
      StepContext context = new StepContext(step.id(), step.name(), this, host.metrics());
      List<Receiver> outputs = step.outputs().stream().map(connect).toList();
      try {
        context.enter();
        receivers.put(step.id(), step.factory().create(context, outputs));
      } catch (Throwable e) {
        throw context.fail(e);
      }
    }
    return connect.apply(stage.root.output());
  }

  @Override
  public void startBundle() {
    finishBundle();
    checkCanGoOn();
    inBundle = true;
    for (Registered registered : lifecycles) {
      callTimed(registered, Lifecycle::startBundle);
    }
    root.enter();
    bundleStartMillis = clock().millis();
    long slice = stage.root.input().isUnboundedSource() ? readMillis : ASK_EVERY_MILLIS;
    allow(settings().maxBundleSize(), Math.min(settings().maxBundleMillis(), slice));
  }

  /** It goes on a little at a time, so that a snapshot or a drain need not wait for its end. */
  @Override
  public boolean extend() {
    boolean isUnbounded = stage.root.input().isUnboundedSource();
    long longest = isUnbounded ? stage.bundleDuration.millis() : settings().maxBundleMillis();
    long left = longest - (clock().millis() - bundleStartMillis);
    if (toldToYield || failure != null || clock().hasExpired()) {
      return false;
    } else if (isUnbounded ? left > 0 : clock().millis() >= askAtMillis) {
      follow(engine().advise(task()));
      root.enter();
      askAtMillis = clock().deadlineIn(ASK_EVERY_MILLIS);
    }
    return left > 0
        && !toldToYield
        && allowMore(Math.min(left, isUnbounded ? READ_MILLIS : ASK_EVERY_MILLIS));
  }

  @Override
  public boolean makeRoom() {
    if (inBundle && extend()) {
      return true;
    } else if (toldToHandBack) {
      return false;
    }
    startBundle();
    return true;
  }

  private void finishBundle() {
    if (!inBundle) {
      return;
    }
    inBundle = false;
    for (int i = lifecycles.size() - 1; i >= 0; i--) {
      checkCanGoOn();
      callTimed(lifecycles.get(i), Lifecycle::finishBundle);
    }
    if (hasBundleMethods) {
      // One slow bundle may only have met the garbage collector.
      stage.bundleDuration.noteOverhead(Math.min(overheadNanos, lastOverheadNanos));
      lastOverheadNanos = overheadNanos;
      overheadNanos = 0;
    }
    checkCanGoOn();
  }

  @Override
  public void checkCanGoOn() {
    if (failure != null) {
      throw failure;
    }
    if (host.clock().hasExpired()) {
      throw new CancellationException("The job has been stopped");
    }
  }

  @Override
  public boolean shouldYield() {
    return toldToYield || stage.root.input().isUnboundedSource();
  }

  /** Tears down every step, even after one throws. */
  @Override
  public void teardown() {
    StepFailure first = null;
    for (Registered registered : lifecycles) {
      try {
        call(registered, Lifecycle::teardown);
      } catch (StepFailure e) {
        first = first == null ? e : first;
      }
    }
    if (first != null) {
      throw first;
    }
  }

  private void callTimed(Registered registered, Action action) {
    if (!registered.hasBundleMethods()) {
      call(registered, action);
      return;
    }
    long start = System.nanoTime() - emitNanos;
    call(registered, action);
    overheadNanos += System.nanoTime() - emitNanos - start;
  }

  private static void call(Registered registered, Action action) {
    try {
      registered.step().enter();
      action.apply(registered.lifecycle());
    } catch (Throwable e) {
      throw registered.step().fail(e);
    }
  }

  @Override
  public void emit(int port, ByteBuffer bundle) {
    checkCanGoOn();
    long start = System.nanoTime();
    follow(engine().emit(task(), port, bundle));
    emitNanos += System.nanoTime() - start;
  }

  private void follow(Engine.Advice advice) {
    Engine.Advice last = host.relieveDownstream(task(), advice);
    toldToHandBack |= last == Engine.Advice.HAND_BACK;
    if (toldToHandBack || last == Engine.Advice.YIELD) {
      toldToYield = true;
      cutShort();
    }
  }

  @Override
  public void afterCommit(StepContext step, DoFn.BundleFinalizer.Callback callback) {
    Thread owner = Thread.currentThread();
    finalizers.add(
        () -> {
          try {
            // If it had to wait it is on another thread, and this one has gone on to other things.
            if (Thread.currentThread().equals(owner)) {
              step.enter();
            }
            callback.onBundleSuccess();
          } catch (Throwable e) {
            throw new StepFailure(step.name, e);
          }
        });
  }

  @Override
  public List<Runnable> takeFinalizers() {
    List<Runnable> taken = List.copyOf(finalizers);
    finalizers.clear();
    return taken;
  }

  @Override
  public CoarseClock clock() {
    return host.clock();
  }

  @Override
  public BundleDuration bundleDuration() {
    return stage.bundleDuration;
  }

  @Override
  public Engine engine() {
    return host.engine();
  }

  @Override
  public JobSettings settings() {
    return host.settings();
  }

  @Override
  public Task task() {
    return Objects.requireNonNull(task, "no task is running");
  }

  @Override
  public void register(StepContext step, Lifecycle lifecycle) {
    lifecycles.add(new Registered(step, lifecycle, lifecycle.hasBundleMethods()));
    hasBundleMethods |= lifecycle.hasBundleMethods();
    if (lifecycle.hasBundleMethods()) {
      stage.bundleDuration.noteOverhead(0);
    }
    if (lifecycle.gainsFromLongBundles()) {
      long share = settings().targetDelayMillis() / FOLDING_DELAY_DIVISOR;
      readMillis = Math.max(READ_MILLIS, Math.min(share, LONGEST_READ_MILLIS));
    }
  }

  @Override
  public void recordFailure(StepFailure next) {
    if (failure == null) {
      failure = next;
      cutShort();
    }
  }
}
