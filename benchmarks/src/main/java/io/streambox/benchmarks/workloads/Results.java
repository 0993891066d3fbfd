package io.streambox.benchmarks.workloads;

import static org.apache.beam.sdk.values.TypeDescriptors.kvs;
import static org.apache.beam.sdk.values.TypeDescriptors.longs;

import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.SerializableFunction;
import org.apache.beam.sdk.values.KV;

/** Turns each key's result into a long, which is the form in which results are checksummed. */
final class Results {
  private Results() {}

  static <V> MapElements<KV<Long, V>, KV<Long, Long>> of(SerializableFunction<V, Long> number) {
    return MapElements.into(kvs(longs(), longs()))
        .via((KV<Long, V> result) -> KV.of(result.getKey(), number.apply(result.getValue())));
  }
}
