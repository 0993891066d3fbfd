package io.streambox.beam.internal.step;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.engine.Outcome;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.proto.Stored;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;
import org.jspecify.annotations.Nullable;

/** Feeds a stage from one output of a TestStream, one event a task. */
public final class TestStreamInput implements StageInput {
  /** Makes an element of its bytes in the script. */
  public interface Decoder {
    @Nullable Object decode(ByteString encoded) throws IOException;
  }

  private final List<RunnerApi.TestStreamPayload.Event> events;
  private final AtomicInteger played;
  private final Predicate<String> ownsTag;
  private final Decoder decoder;

  /** The outputs of one TestStream share {@code played}, and so keep the script's order. */
  public TestStreamInput(
      List<RunnerApi.TestStreamPayload.Event> events,
      AtomicInteger played,
      Predicate<String> ownsTag,
      Decoder decoder) {
    this.events = events;
    this.played = played;
    this.ownsTag = ownsTag;
    this.decoder = decoder;
  }

  @Override
  public Feeder newFeeder(StepContext context, BundleLimits bundles, Receiver first) {
    return task ->
        task.kind() == Task.Kind.SPLIT_SOURCE
            ? Outcome.splitInto(1)
            : playNext(task, bundles, first);
  }

  @Override
  public Stored.SourcePosition position(Consumer<Runnable> finalizers) {
    return Stored.SourcePosition.newBuilder().setEventsPlayed(played.get()).build();
  }

  @Override
  public void restore(Stored.SourcePosition position) {
    played.set(position.getEventsPlayed());
  }

  private Outcome playNext(Task task, BundleLimits bundles, Receiver first) throws IOException {
    if (played.get() >= events.size() || task.has(Task.DRAINS)) {
      return Outcome.readTo(EventTime.MAX, false);
    }
    RunnerApi.TestStreamPayload.Event event = events.get(played.get());
    String tag =
        event.hasWatermarkEvent()
            ? event.getWatermarkEvent().getTag()
            : event.getElementEvent().getTag();
    if (!event.hasProcessingTimeEvent() && !ownsTag.test(tag)) {
      return Outcome.readTo(EventTime.MIN, true);
    }
    played.incrementAndGet();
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
          decoder.decode(element.getEncodedElement()), element.getTimestamp(), Metadata.INITIAL);
      bundleHasRoom = bundles.countElement();
    }
    return Outcome.NONE;
  }
}
