package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.source.RecordGenerator;
import io.streambox.benchmarks.source.SplitMix;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.SplittableRandom;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.StringUtf8Coder;

/**
 * Draws from 65,535 made-up words of 2 to 13 letters, the common ones short.
 *
 * <p>Ranks fall into octaves (1, 2-3, 4-7, ...) that are all equally likely. That is Zipf's law in
 * steps, and needs no table to sample.
 */
final class WordGenerator implements RecordGenerator<String> {
  private static final int OCTAVES = 16;
  private static final String[] WORDS_BY_RANK = vocabulary();

  @Override
  public String generate(long random, long eventTimeMillis) {
    int firstRank = 1 << SplitMix.below(OCTAVES, random);
    return WORDS_BY_RANK[firstRank - 1 + SplitMix.below(firstRank, random >>> 32)];
  }

  @Override
  public Coder<String> coder() {
    return StringUtf8Coder.of();
  }

  private static String[] vocabulary() {
    SplittableRandom random = new SplittableRandom(0);
    Set<String> words = new LinkedHashSet<>();
    for (int octave = 0; octave < OCTAVES; octave++) {
      while (words.size() < (2 << octave) - 1) {
        char[] letters = new char[2 + octave / 4 + random.nextInt(2 + octave / 2)];
        for (int i = 0; i < letters.length; i++) {
          letters[i] = (char) ('a' + random.nextInt(26));
        }
        words.add(new String(letters));
      }
    }
    return words.toArray(String[]::new);
  }
}
