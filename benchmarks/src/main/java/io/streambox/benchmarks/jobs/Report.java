package io.streambox.benchmarks.jobs;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.LongStream;

/** What a program printed, as lines of a name and some numbers. Other lines are ignored. */
public record Report(String text) {
  /** Runs a program to its end. Throws IllegalStateException if it fails. */
  public static Report of(List<String> command) {
    try {
      Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
      try {
        String text = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        if (process.waitFor() != 0) {
          throw new IllegalStateException(String.join(" ", command) + " failed:\n" + text);
        }
        return new Report(text);
      } finally {
        process.destroyForcibly();
      }
    } catch (IOException | InterruptedException e) {
      throw new IllegalStateException("could not run " + command.get(0), e);
    }
  }

  /** Returns the words after the name, for each line that starts with the name. */
  public List<List<String>> all(String name) {
    return text.lines()
        .map(line -> List.of(line.split(" ", -1)))
        .filter(words -> words.get(0).equals(name))
        .map(words -> words.subList(1, words.size()))
        .toList();
  }

  /** Returns the first word after the name, on the first line that starts with the name. */
  public String word(String name) {
    return all(name).stream()
        .findFirst()
        .orElseThrow(() -> new IllegalStateException("no '" + name + "' in:\n" + text))
        .get(0);
  }

  public double number(String name) {
    return Double.parseDouble(word(name));
  }

  /**
   * Prints a line each for the median and the 99th percentile of the delays, in seconds. There must
   * be at least one delay.
   */
  static void printDelays(LongStream nanos) {
    long[] sorted = nanos.sorted().toArray();
    for (int percentile : List.of(50, 99)) {
      System.out.println("p" + percentile + " " + Delays.percentile(sorted, percentile) / 1e9);
    }
  }
}
