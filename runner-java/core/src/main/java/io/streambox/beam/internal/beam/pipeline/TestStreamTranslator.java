package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.beam.TestStreamEvents;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.ElementType;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.Recode;
import io.streambox.beam.internal.logical.Scan;
import io.streambox.beam.internal.step.source.TestStreamInput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.model.pipeline.v1.RunnerApi.TestStreamPayload.Event;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.util.CoderUtils;
import org.apache.beam.sdk.util.construction.PTransformTranslation;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;

/** Translates TestStream, which is a source that plays its next event whenever the job is idle. */
final class TestStreamTranslator implements TransformTranslator {
  private static final String GO_SDK = "beam:version:sdk_base:go";

  @Override
  public List<String> urns() {
    return List.of(PTransformTranslation.TEST_STREAM_TRANSFORM_URN);
  }

  @Override
  public List<Capability> capabilities() {
    return List.of(
        Capability.inRunner(
            "`TestStream`",
            "Processing time starts where the DirectRunner's does, and moves only as scripted"),
        Capability.refused("`TestStream` from a service", ""));
  }

  @Override
  public List<Operator> translate(RunnerApi.PTransform transform, Translation translation)
      throws IOException {
    RunnerApi.TestStreamPayload payload =
        RunnerApi.TestStreamPayload.parseFrom(transform.getSpec().getPayload());
    if (!payload.getEndpoint().getUrl().isEmpty()) {
      translation.refuse(transform, "a TestStream from a service");
      return List.of();
    }
    // On a cluster each subtask has its own engine, and engines share neither a processing-time
    // clock nor a position in the events.
    boolean needsOneEngine =
        transform.getOutputsCount() > 1
            || payload.getEventsList().stream().anyMatch(Event::hasProcessingTimeEvent);
    if (needsOneEngine && translation.onCluster) {
      translation.refuse(
          transform,
          "on a cluster, a TestStream that moves processing time or has several outputs");
      return List.of();
    }
    String name = transform.getUniqueName();
    Components components = translation.components;
    // No other SDK can call Go's transforms, so a pipeline that has Go in it was built by Go.
    boolean isFromGo = components.hasEnvironmentWith(GO_SDK);
    List<Event> events =
        isFromGo ? oneElementPerEvent(payload.getEventsList()) : payload.getEventsList();
    // Each output is a source of its own. The sources share this count of the events that have been
    // played, so that the events keep their order.
    AtomicInteger played = new AtomicInteger();
    NavigableMap<String, String> outputs = new TreeMap<>(transform.getOutputsMap());
    List<Operator> operators = new ArrayList<>();
    for (Map.Entry<String, String> entry : outputs.entrySet()) {
      // An event's tag names an output only if the TestStream has several.
      Predicate<String> ownsTag =
          tag -> (outputs.containsKey(tag) ? tag : outputs.firstKey()).equals(entry.getKey());
      Edge output = components.edge(entry.getValue());
      ElementType type = isFromGo ? output.type() : components.coders.typeOf(payload.getCoderId());
      // Java cannot find the parts of a foreign element. So it sends each element as a whole, with
      // a length prefix, to a harness that decodes it.
      boolean sendsWhole = type.foreign() && !startsWithLength(type, /* isNested= */ isFromGo);
      Edge sent = sendsWhole ? output.derive("whole", type.lengthPrefixed()) : output;
      TestStreamEvents.Decoder decoder =
          sendsWhole ? ByteString::toByteArray : decoder(type.coder(), /* isNested= */ isFromGo);
      operators.add(
          new Scan(
              name,
              Scan.Kind.TEST_STREAM,
              () -> new TestStreamInput(new TestStreamEvents(events, decoder), played, ownsTag),
              sent));
      if (sendsWhole) {
        operators.add(new Recode(name, sent, output));
      }
    }
    return operators;
  }

  /**
   * Returns whether the type's encoding starts with its length. Bytes and strings have a length
   * only in the nested context, in which Go encodes elements.
   */
  private static boolean startsWithLength(ElementType type, boolean isNested) {
    return type.kind() == ElementType.Kind.LENGTH_PREFIX
        || (isNested
            && (type.kind() == ElementType.Kind.BYTES || type.kind() == ElementType.Kind.STRING));
  }

  private static TestStreamEvents.Decoder decoder(Coder<?> coder, boolean isNested) {
    return isNested
        ? bytes -> coder.decode(bytes.newInput())
        : bytes -> CoderUtils.decodeFromByteString(coder, bytes);
  }

  /**
   * Splits each event that adds elements into an event for each element. Go's tests expect a
   * trigger to see each element on its own, as it does on Flink.
   */
  private static List<Event> oneElementPerEvent(List<Event> events) {
    List<Event> split = new ArrayList<>();
    for (Event event : events) {
      if (!event.hasElementEvent()) {
        split.add(event);
      }
      for (RunnerApi.TestStreamPayload.TimestampedElement element :
          event.getElementEvent().getElementsList()) {
        split.add(
            Event.newBuilder()
                .setElementEvent(Event.AddElements.newBuilder().addElements(element))
                .build());
      }
    }
    return split;
  }
}
