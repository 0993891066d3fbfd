package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.codec.Codecs;
import java.io.IOException;
import java.util.Map;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.runners.fnexecution.wire.LengthPrefixUnknownCoders;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.util.construction.RehydratedComponents;

/** Looks things up in the pipeline's proto, and turns them back into Java objects. */
final class Components {
  private final RunnerApi.Components proto;
  private final RehydratedComponents objects;

  Components(RunnerApi.Components proto) {
    this.proto = proto;
    this.objects = RehydratedComponents.forComponents(proto);
  }

  RunnerApi.PTransform transform(String id) {
    return proto.getTransformsOrThrow(id);
  }

  Coder<?> coder(String id) throws IOException {
    return objects.getCoder(id);
  }

  Dataset dataset(String id) throws IOException {
    RunnerApi.PCollection collection = proto.getPcollectionsOrThrow(id);
    String strategy = collection.getWindowingStrategyId();
    return new Dataset(
        id,
        collection.getUniqueName(),
        collection.getCoderId(),
        coder(collection.getCoderId()),
        proto.getWindowingStrategiesOrThrow(strategy),
        objects.getWindowingStrategy(strategy).getWindowFn(),
        collection.getIsBounded() == RunnerApi.IsBounded.Enum.BOUNDED);
  }

  Dataset onlyInput(RunnerApi.PTransform transform) throws IOException {
    return dataset(only(transform.getInputsMap()));
  }

  static String onlyOutput(RunnerApi.PTransform transform) {
    return only(transform.getOutputsMap());
  }

  private static String only(Map<String, String> collections) {
    if (collections.size() != 1) {
      throw new IllegalArgumentException("Expected one PCollection, but found " + collections);
    }
    return collections.values().iterator().next();
  }

  /** Encodes the keys of a KV dataset as an SDK harness would, so that all paths group alike. */
  Codec keyCodec(Dataset keyed) throws IOException {
    String keyCoder = proto.getCodersOrThrow(keyed.coderId()).getComponentCoderIds(0);
    RunnerApi.Components.Builder coders =
        RunnerApi.Components.newBuilder().putAllCoders(proto.getCodersMap());
    String wireCoder = LengthPrefixUnknownCoders.addLengthPrefixedCoder(keyCoder, coders, false);
    return Codecs.forKey(RehydratedComponents.forComponents(coders.build()).getCoder(wireCoder));
  }
}
