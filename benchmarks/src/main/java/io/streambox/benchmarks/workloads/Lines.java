package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.check.Reference;
import io.streambox.benchmarks.source.RecordGenerator;
import io.streambox.benchmarks.source.SplitMix;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.StringJoiner;
import java.util.StringTokenizer;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.StringUtf8Coder;

/** Lines of made-up words, drawn from a pool so that making one costs a runner nothing. */
enum Lines implements RecordGenerator<String> {
  OF_100_BYTES(100, 16_384),
  OF_140_BYTES(140, 16_384),
  OF_1000_BYTES(1_000, 4_096);

  @SuppressWarnings("ImmutableEnumChecker") // Never changed.
  private final String[] pool;

  /** Makes a pool of {@code count} lines, each of at least {@code minBytes}. */
  Lines(int minBytes, int count) {
    SplittableRandom random = new SplittableRandom(minBytes);
    pool = new String[count];
    for (int i = 0; i < count; i++) {
      StringJoiner line = new StringJoiner(" ");
      while (line.length() < minBytes) {
        line.add(WordGenerator.wordOfRank(ZipfRankGenerator.rank(random.nextLong())));
      }
      pool[i] = line.toString();
    }
  }

  @Override
  public String generate(long random, long eventTimeMillis) {
    return pool[SplitMix.below(pool.length, random)];
  }

  @Override
  public Coder<String> coder() {
    return StringUtf8Coder.of();
  }

  /** Splits a line for the queries. The reference implementations split lines with other code. */
  static List<String> words(String line) {
    return Arrays.asList(line.split(" ", -1));
  }

  /**
   * Counts how often each line occurs, so that a reference implementation need split each only
   * once.
   */
  static Map<String, Integer> countLines(Reference.Records<String> lines) {
    Map<String, Integer> counts = new HashMap<>();
    lines.forEach(line -> counts.merge(line, 1, Integer::sum));
    return counts;
  }

  /** Counts each word of a window, for the reference implementations. */
  static Map<String, Long> countWords(Reference.Records<String> lines) {
    Map<String, Long> counts = new HashMap<>();
    countLines(lines)
        .forEach(
            (line, copies) -> {
              for (StringTokenizer words = new StringTokenizer(line); words.hasMoreTokens(); ) {
                counts.merge(words.nextToken(), (long) copies, Long::sum);
              }
            });
    return counts;
  }
}
