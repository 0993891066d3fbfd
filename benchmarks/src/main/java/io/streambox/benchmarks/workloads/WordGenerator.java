package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.source.RecordGenerator;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.SplittableRandom;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.StringUtf8Coder;

/** Made-up words of 2 to 13 letters with Zipf frequencies, the common ones short. */
final class WordGenerator implements RecordGenerator<String> {
  private static final String[] VOCABULARY = vocabulary();

  /** Returns the word at a place in order of frequency, where 1 is the commonest. */
  static String wordOfRank(int rank) {
    return VOCABULARY[rank - 1];
  }

  @Override
  public String generate(long random, long eventTimeMillis) {
    return wordOfRank(ZipfRankGenerator.rank(random));
  }

  @Override
  public Coder<String> coder() {
    return StringUtf8Coder.of();
  }

  private static String[] vocabulary() {
    SplittableRandom random = new SplittableRandom(0);
    Set<String> words = new LinkedHashSet<>();
    // An octave is a range of ranks: 1, 2-3, 4-7 and so on. Later octaves get longer words.
    for (int octave = 0; octave < ZipfRankGenerator.OCTAVES; octave++) {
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
