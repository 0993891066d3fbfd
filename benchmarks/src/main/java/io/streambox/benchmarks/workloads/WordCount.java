package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.Reference;
import io.streambox.benchmarks.source.GeneratedStream;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;

/** Occurrences of each word: a combine over skewed keys of varying length. */
public final class WordCount extends OneStreamWorkload<String, String> {
  public WordCount() {
    super("wordcount", new WordGenerator());
  }

  @Override
  PCollection<KV<String, Long>> query(PCollection<String> words) {
    return words.apply(Window.into(ONE_SECOND)).apply(Count.perElement());
  }

  @Override
  Digest reference(GeneratedStream<String> stream) {
    // This counts each word by its rank in order of frequency. That avoids a map of strings, whose
    // cache misses would take most of the reference's time.
    return Reference.<Integer, String>overFixedWindows(
        stream.withGenerator(new ZipfRankGenerator()),
        (ranks, results) -> {
          int[] counts = new int[ZipfRankGenerator.MAX_RANK + 1];
          ranks.forEach(rank -> counts[rank]++);
          for (int rank = 1; rank < counts.length; rank++) {
            if (counts[rank] > 0) {
              results.accept(WordGenerator.wordOfRank(rank), counts[rank]);
            }
          }
        });
  }
}
