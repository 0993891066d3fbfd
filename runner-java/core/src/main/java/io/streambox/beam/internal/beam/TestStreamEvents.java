package io.streambox.beam.internal.beam;

import java.io.IOException;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi.TestStreamPayload;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;
import org.jspecify.annotations.Nullable;

/** The events of a TestStream, read from the pipeline's proto. Thread-safe if its decoder is. */
public final class TestStreamEvents {
  /** Decodes one element, whose encoding depends on the SDK that made the TestStream. */
  public interface Decoder {
    @Nullable Object decode(ByteString encoded) throws IOException;
  }

  /** One event. A {@code tag} names the output of the TestStream that the event is for. */
  public sealed interface Event {}

  /** Emits elements on one output. */
  public record AddElements(String tag, List<Element> elements) implements Event {}

  /** Moves one output's watermark to a time in milliseconds. */
  public record AdvanceWatermark(String tag, long watermark) implements Event {}

  /** Moves the whole job's processing time forward. */
  public record AdvanceProcessingTime(long millis) implements Event {}

  /** A timestamped element, which stays encoded until it is emitted. */
  public final class Element {
    private final TestStreamPayload.TimestampedElement proto;

    private Element(TestStreamPayload.TimestampedElement proto) {
      this.proto = proto;
    }

    public long timestamp() {
      return proto.getTimestamp();
    }

    public @Nullable Object decode() throws IOException {
      return decoder.decode(proto.getEncodedElement());
    }
  }

  private final List<TestStreamPayload.Event> events;
  private final Decoder decoder;

  public TestStreamEvents(List<TestStreamPayload.Event> events, Decoder decoder) {
    this.events = events;
    this.decoder = decoder;
  }

  public int size() {
    return events.size();
  }

  public Event get(int index) {
    TestStreamPayload.Event event = events.get(index);
    if (event.hasWatermarkEvent()) {
      return new AdvanceWatermark(
          event.getWatermarkEvent().getTag(), event.getWatermarkEvent().getNewWatermark());
    } else if (event.hasProcessingTimeEvent()) {
      return new AdvanceProcessingTime(event.getProcessingTimeEvent().getAdvanceDuration());
    }
    return new AddElements(
        event.getElementEvent().getTag(),
        event.getElementEvent().getElementsList().stream().map(Element::new).toList());
  }
}
