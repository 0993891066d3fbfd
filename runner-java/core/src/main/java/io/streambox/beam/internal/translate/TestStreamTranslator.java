package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.proto.Source;
import io.streambox.beam.internal.step.TestStreamInput;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.model.pipeline.v1.RunnerApi.TestStreamPayload.Event;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.util.CoderUtils;
import org.apache.beam.sdk.util.construction.PTransformTranslation;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;

/** TestStream: a source that plays its next event whenever the job is idle. */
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
  public boolean translate(RunnerApi.PTransform transform, Translation job) throws IOException {
    RunnerApi.TestStreamPayload payload =
        RunnerApi.TestStreamPayload.parseFrom(transform.getSpec().getPayload());
    if (!payload.getEndpoint().getUrl().isEmpty()) {
      job.refuse(transform, "a TestStream from a service");
      return true;
    }
    boolean needsOneEngine =
        transform.getOutputsCount() > 1
            || payload.getEventsList().stream().anyMatch(Event::hasProcessingTimeEvent);
    if (needsOneEngine && job.settings.flink().isOnCluster()) {
      job.refuse(
          transform,
          "on a cluster, a TestStream that moves processing time or has several outputs");
      return true;
    }
    // No other SDK can call on Go's, so a pipeline that has Go in it was made there.
    boolean isGos = job.components.hasEnvironmentWith(GO_SDK);
    List<Event> events =
        isGos ? oneElementAnEvent(payload.getEventsList()) : payload.getEventsList();
    AtomicInteger played = new AtomicInteger();
    NavigableMap<String, String> outputs = new TreeMap<>(transform.getOutputsMap());
    for (Map.Entry<String, String> entry : outputs.entrySet()) {
      // A script's tags are its outputs' names only if it has several.
      Predicate<String> ownsTag =
          tag -> (outputs.containsKey(tag) ? tag : outputs.firstKey()).equals(entry.getKey());
      Dataset output = job.components.dataset(entry.getValue());
      String coder = isGos ? output.coderId() : payload.getCoderId();
      // Java cannot find the parts of a foreign element, so it sends each whole, behind its length.
      boolean sendsWhole =
          job.coders.isForeign(coder)
              && !job.coders.isPrefixed(coder)
              && !(isGos && job.coders.hasLengthIfNested(coder));
      Dataset sent =
          sendsWhole ? job.components.derive(output, job.coders.prefixed(coder)) : output;
      TestStreamInput.Decoder decoder =
          sendsWhole ? ByteString::toByteArray : decoder(job.coders.get(coder), isGos);
      job.graph.addSource(
          Placement.compiled(transform.getUniqueName(), "scripted source"),
          Source.newBuilder().setIsTestStream(true),
          new TestStreamInput(events, played, ownsTag, decoder),
          sent);
      if (sendsWhole) {
        job.recode(transform.getUniqueName(), sent, output);
      }
    }
    return true;
  }

  /** Go encodes an element as it would a part of one. The other SDKs leave out a last length. */
  private static TestStreamInput.Decoder decoder(Coder<?> coder, boolean isNested) {
    return isNested
        ? bytes -> coder.decode(bytes.newInput())
        : bytes -> CoderUtils.decodeFromByteString(coder, bytes);
  }

  /** Go's scripts expect a trigger to see each element on its own, as on Flink. */
  private static List<Event> oneElementAnEvent(List<Event> events) {
    return events.stream()
        .flatMap(
            event ->
                !event.hasElementEvent()
                    ? Stream.of(event)
                    : event.getElementEvent().getElementsList().stream()
                        .map(
                            element ->
                                Event.newBuilder()
                                    .setElementEvent(
                                        Event.AddElements.newBuilder().addElements(element))
                                    .build()))
        .toList();
  }
}
