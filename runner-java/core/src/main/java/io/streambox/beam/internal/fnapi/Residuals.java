package io.streambox.beam.internal.fnapi;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.codec.ByteSink;
import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.engine.Wire;
import io.streambox.beam.internal.stage.Stage;
import io.streambox.beam.internal.step.BundleDuration;
import io.streambox.beam.internal.step.CoarseClock;
import io.streambox.beam.internal.step.pardo.SplitPolicy;
import java.io.IOException;
import org.apache.beam.model.fnexecution.v1.BeamFnApi;
import org.apache.beam.model.fnexecution.v1.BeamFnApi.ProcessBundleSplitRequest.DesiredSplit;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;
import org.jspecify.annotations.Nullable;

/**
 * Decides when to split a bundle of restrictions that is running in a harness, and hands the
 * residuals back to the engine. Only the task's thread may use it.
 */
final class Residuals {
  private static final double MIN_FRACTION_KEPT = 0x1p-30;

  private final StageDescription.Splittable splittable;
  private final int wireFormat;
  private final Engine engine;
  private final CoarseClock clock;
  private final SplitPolicy splitPolicy;
  private final Task task;
  private final long startMillis;
  private long nextSplitCheck;
  private boolean wantsCheckpoint;

  /**
   * The harness will process only the elements before this index. The others have been split off.
   */
  private long elementLimit;

  Residuals(
      StageDescription.Splittable splittable,
      int wireFormat,
      Stage.Host host,
      BundleDuration duration,
      Task task) {
    this.splittable = splittable;
    this.wireFormat = wireFormat;
    this.engine = host.engine();
    this.clock = host.clock();
    this.splitPolicy = SplitPolicy.of(splittable.bounded(), host.settings(), duration);
    this.startMillis = clock.millis();
    this.task = task;
    this.nextSplitCheck = clock.deadlineIn(splitPolicy.intervalMillis());
    this.elementLimit = task.inputs().stream().mapToLong(Task.Input::rowCount).sum();
  }

  /** Returns the split to request now, or null if none is due. */
  @Nullable DesiredSplit dueSplit() {
    // A draining task is not split, because the elements that it handed back would not have been
    // truncated.
    if (clock.millis() < nextSplitCheck || task.has(Task.DRAINS)) {
      return null;
    }
    nextSplitCheck = clock.deadlineIn(splitPolicy.intervalMillis());
    double kept = splitPolicy.fractionToKeep(engine.advise(task), clock.millis() - startMillis);
    wantsCheckpoint = kept == 0;
    return kept == 1 ? null : keeping(kept);
  }

  /**
   * Returns the split to request after this reply, or null if there is none. Beam's trackers for a
   * bounded source refuse to keep nothing, so they are asked to keep a little, and then more, until
   * they agree.
   */
  @Nullable DesiredSplit retry(DesiredSplit asked, BeamFnApi.ProcessBundleSplitResponse reply) {
    double more = Math.max(MIN_FRACTION_KEPT, 4 * asked.getFractionOfRemainder());
    boolean wasRefused = reply.getResidualRootsCount() + reply.getChannelSplitsCount() == 0;
    return wantsCheckpoint && splittable.bounded() && wasRefused && more < 1 ? keeping(more) : null;
  }

  DesiredSplit checkpoint() {
    return keeping(0);
  }

  private DesiredSplit keeping(double kept) {
    return DesiredSplit.newBuilder()
        .setFractionOfRemainder(kept)
        .setEstimatedInputElements(elementLimit)
        .build();
  }

  void acceptSplit(DesiredSplit asked, BeamFnApi.ProcessBundleSplitResponse split)
      throws IOException {
    for (BeamFnApi.DelayedBundleApplication residual : split.getResidualRootsList()) {
      if (asked.getFractionOfRemainder() == 0) {
        resumeLater(residual);
      } else {
        engine.share(task, toWire(residual), watermarkOf(residual));
      }
    }
    for (BeamFnApi.ProcessBundleSplitResponse.ChannelSplit channel : split.getChannelSplitsList()) {
      shareElementsFrom(channel.getFirstResidualElement());
    }
  }

  private void shareElementsFrom(long first) {
    int part = SplitPolicy.elementsPerResidual(task);
    long start = 0;
    for (int input = 0; input < task.inputs().size(); input++) {
      int rows = task.inputs().get(input).rowCount();
      long end = Math.min(elementLimit - start, rows);
      for (long row = Math.max(first - start, 0); row < end; row += part) {
        byte[] elements =
            engine.toWire(task, input, (int) row, (int) Math.min(part, end - row), wireFormat);
        engine.share(task, new Wire(wireFormat, elements), EventTime.MIN);
      }
      start += rows;
    }
    elementLimit = Math.min(elementLimit, first);
  }

  void resumeLater(BeamFnApi.DelayedBundleApplication residual) throws IOException {
    long delayMillis =
        residual.getRequestedTimeDelay().getSeconds() * 1000
            + residual.getRequestedTimeDelay().getNanos() / 1_000_000;
    engine.resumeLater(task, toWire(residual), watermarkOf(residual), delayMillis);
  }

  private static long watermarkOf(BeamFnApi.DelayedBundleApplication residual) {
    return residual.getApplication().getOutputWatermarksMap().values().stream()
        .mapToLong(time -> time.getSeconds() * 1000 + Math.floorDiv(time.getNanos(), 1_000_000))
        .min()
        .orElse(EventTime.MIN);
  }

  @SuppressWarnings("unchecked")
  private Wire toWire(BeamFnApi.DelayedBundleApplication residual) throws IOException {
    ByteString element = residual.getApplication().getElement();
    if (splittable.wire() == null) {
      return new Wire(wireFormat, element.toByteArray());
    }
    ByteSink transcoded = new ByteSink();
    ((Coder<Object>) splittable.wire())
        .encode(splittable.residuals().decode(element.newInput()), transcoded);
    return new Wire(wireFormat, transcoded.toByteArray());
  }
}
