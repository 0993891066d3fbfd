package io.streambox.beam.internal.fnapi;

import com.google.common.collect.Iterables;
import io.streambox.beam.internal.engine.Outcome;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.engine.Wire;
import io.streambox.beam.internal.python.combiners.AccumulatorMerger;
import io.streambox.beam.internal.stage.Stage;
import io.streambox.beam.internal.step.BundleDuration;
import io.streambox.beam.internal.step.StepFailure;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A stage that runs in an SDK harness. Each task is one Beam bundle in the harness, unless it is a
 * request to merge accumulators that Java can answer.
 */
public final class FnApiStage implements Stage {
  /**
   * A bundle's overhead is the time that its DoFns take to start and finish it. A harness measures
   * time by coarse sampling, so the overhead is taken as a moving average over about this many
   * bundles.
   */
  private static final int BUNDLES_AVERAGED = 16;

  /**
   * How long a bundle of timers should take at most. A harness cannot be stopped between timers,
   * and a snapshot must wait for the running bundle. So a bundle gets only as many timers as the
   * harness can fire in this time at its recent rate, and the task's other timers are handed back.
   */
  private static final long MAX_TIMER_BUNDLE_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** The first limit on the number of timers in a bundle, and the lowest that the limit goes. */
  private static final int MIN_TIMERS = 32;

  private final StageDescription description;
  private final BundleDuration bundleDuration;
  private final Harnesses harnesses;
  private final CacheTokens cacheTokens;

  public FnApiStage(
      StageDescription description, Harnesses harnesses, BundleDuration bundleDuration) {
    this.bundleDuration = bundleDuration;
    this.description = description;
    this.harnesses = harnesses;
    this.cacheTokens = new CacheTokens(description);
  }

  @Override
  public Runner newRunner(Host host) {
    return new Runner() {
      private volatile @Nullable HarnessBundle lastBundle;
      private long overheadNanos;
      private int maxTimers = MIN_TIMERS;

      @Override
      public Outcome run(Task task) {
        if (task.kind() == Task.Kind.MERGE_ACCUMULATORS && mergeInJava(task, host)) {
          return Outcome.NONE;
        }
        // The nesting depth is the number of bundles that this thread has paused in order to help
        // nodes downstream.
        host.inHarness(
            nestingDepth ->
                attributeFailures(
                    () -> {
                      Harness withCachedState = cacheTokens.holderOf(task);
                      Harness harness =
                          harnesses.acquire(
                              description.environment(),
                              task.node(),
                              nestingDepth,
                              withCachedState);
                      HarnessBundle bundle =
                          new HarnessBundle(
                              task.has(Task.DRAINS) ? description.truncating() : description,
                              harness,
                              host,
                              bundleDuration,
                              task,
                              maxTimers);
                      lastBundle = bundle;
                      long startNanos = System.nanoTime();
                      bundle.run(cacheTokens.forTask(task, harness));
                      adjustMaxTimers(bundle.timerCount(), System.nanoTime() - startNanos);
                      harnesses.release(description.environment(), harness);
                      noteOverhead(TimeUnit.MILLISECONDS.toNanos(bundle.overheadMillis()));
                    }));
        return Outcome.handingBack(Objects.requireNonNull(lastBundle).unprocessed());
      }

      /**
       * Adjusts the limit on timers after a bundle has fired {@code count} of them in {@code
       * nanos}. The limit changes only if the bundle reached it or took too long.
       */
      private void adjustMaxTimers(int count, long nanos) {
        long timersThatFit = count * MAX_TIMER_BUNDLE_NANOS / nanos;
        if (count == maxTimers || (count > 0 && timersThatFit < count)) {
          maxTimers = (int) Math.max(MIN_TIMERS, Math.min(timersThatFit, Integer.MAX_VALUE));
        }
      }

      /** Reports the average overhead, so that the sources make bundles longer if it is high. */
      private void noteOverhead(long nanos) {
        overheadNanos += (nanos - overheadNanos) / BUNDLES_AVERAGED;
        bundleDuration.noteOverhead(overheadNanos);
      }

      @Override
      public List<Runnable> takeFinalizers() {
        HarnessBundle bundle = lastBundle;
        lastBundle = null;
        return bundle != null && bundle.needsFinalizing()
            ? List.of(() -> attributeFailures(bundle::finalizeBundle))
            : List.of();
      }

      @Override
      public long progress() {
        HarnessBundle bundle = lastBundle;
        // The host detects a stall when this number stops changing, so returning the time rules a
        // stall out. Only a running bundle in this process can count as stalled. Starting a harness
        // is not user code, and a harness in another process may be computing unseen.
        return bundle == null || !HarnessEnvironments.isInThisProcess(description.environment())
            ? System.nanoTime()
            : bundle.chunksReceived();
      }

      @Override
      public void teardown() {}
    };
  }

  /** Answers all of the task's merge requests, or else none, and returns whether it did. */
  private boolean mergeInJava(Task task, Host host) {
    AccumulatorMerger merger = description.merger();
    if (merger == null) {
      return false;
    }
    StageDescription.Port output = Iterables.getOnlyElement(description.outputs().values());
    List<Wire> results = new ArrayList<>();
    for (int input = 0; input < task.inputs().size(); input++) {
      int rowCount = task.inputs().get(input).rowCount();
      int format = description.input().wireFormat();
      byte[] merged;
      try {
        merged =
            merger.mergeGroups(
                host.engine().toWire(task, input, /* firstRow= */ 0, rowCount, format));
      } catch (IOException e) {
        throw new StepFailure(description.name(), e);
      }
      if (merged == null) {
        return false;
      }
      results.add(new Wire(output.wireFormat(), merged));
    }
    for (Wire result : results) {
      host.relieveDownstream(task, host.engine().emit(task, output.enginePort(), result));
    }
    return true;
  }

  /** Runs the action, and attributes any exception that names no step to the stage as a whole. */
  private void attributeFailures(BundleMailbox.Action action) {
    try {
      action.run();
    } catch (StepFailure e) {
      throw e;
    } catch (Exception e) {
      throw StepFailure.ofStage(description.name(), description.stepNames(), e);
    }
  }

  @Override
  public OptionalInt inputWireFormat() {
    StageDescription.Keyed keyed = description.keyed();
    return keyed != null && keyed.takesColumns()
        ? OptionalInt.empty()
        : OptionalInt.of(description.input().wireFormat());
  }

  @Override
  public void close() {}
}
