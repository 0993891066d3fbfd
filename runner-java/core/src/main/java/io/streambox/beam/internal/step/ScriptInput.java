package io.streambox.beam.internal.step;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.engine.Outcome;
import io.streambox.beam.internal.engine.Task;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.util.CoderUtils;

/** Feeds a stage from a TestStream, one event a task. */
public final class ScriptInput implements StageInput {
  private final List<RunnerApi.TestStreamPayload.Event> events;
  private final Coder<?> coder;
  private final AtomicInteger played = new AtomicInteger();

  public ScriptInput(List<RunnerApi.TestStreamPayload.Event> events, Coder<?> coder) {
    this.events = events;
    this.coder = coder;
  }

  @Override
  public Feeder newFeeder(StepContext context, BundleLimits bundles, Receiver first) {
    return task ->
        task.kind() == Task.Kind.SPLIT_SOURCE ? Outcome.splitInto(1) : playNext(bundles, first);
  }

  private Outcome playNext(BundleLimits bundles, Receiver first) throws IOException {
    if (played.get() == events.size()) {
      return Outcome.readTo(EventTime.MAX, false);
    }
    RunnerApi.TestStreamPayload.Event event = events.get(played.getAndIncrement());
    if (event.hasWatermarkEvent()) {
      return Outcome.readTo(event.getWatermarkEvent().getNewWatermark(), false);
    } else if (event.hasProcessingTimeEvent()) {
      return Outcome.advanceClock(event.getProcessingTimeEvent().getAdvanceDuration());
    }
    boolean bundleHasRoom = false;
    for (RunnerApi.TestStreamPayload.TimestampedElement element :
        event.getElementEvent().getElementsList()) {
      if (!bundleHasRoom) {
        bundles.startBundle();
      }
      first.accept(
          CoderUtils.decodeFromByteString(coder, element.getEncodedElement()),
          element.getTimestamp(),
          Metadata.INITIAL);
      bundleHasRoom = bundles.countElement();
    }
    return Outcome.NONE;
  }
}
