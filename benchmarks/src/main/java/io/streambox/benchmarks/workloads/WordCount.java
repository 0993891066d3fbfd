package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.Reference;
import io.streambox.benchmarks.source.GeneratedStream;
import java.util.HashMap;
import java.util.Map;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;

/** Occurrences of each word: a combine over skewed keys of varying length. */
public final class WordCount extends Workload<String, String> {
  public WordCount() {
    super("wordcount", new WordGenerator());
  }

  @Override
  PCollection<KV<String, Long>> query(PCollection<String> words) {
    return words.apply(Window.into(ONE_SECOND)).apply(Count.perElement());
  }

  @Override
  Digest reference(GeneratedStream<String> stream) {
    return Reference.<String, String>overFixedWindows(
        stream,
        (words, results) -> {
          Map<String, long[]> counts = new HashMap<>();
          words.forEach(word -> counts.computeIfAbsent(word, unused -> new long[1])[0]++);
          counts.forEach((word, count) -> results.accept(word, count[0]));
        });
  }
}
