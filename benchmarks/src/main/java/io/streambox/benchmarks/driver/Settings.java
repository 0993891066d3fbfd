package io.streambox.benchmarks.driver;

import io.streambox.benchmarks.nexmark.NexmarkQueries;
import io.streambox.benchmarks.workloads.SpillCase;
import io.streambox.benchmarks.workloads.Workloads;
import java.util.List;
import java.util.stream.Stream;

/**
 * The options that every suite takes. Each job is run {@code rounds} times, a throughput run lasts
 * at least {@code seconds}, and {@code measures} names the experiments to run.
 */
record Settings(int rounds, int seconds, int cores, List<String> workloads, List<String> measures) {
  static final int DEFAULT_ROUNDS = 2;
  static final int MIN_SECONDS = 10;
  static final List<String> MEASURES =
      List.of(
          "throughput",
          "memory",
          "startup",
          "batch",
          "datastream",
          "cores",
          "delay",
          "growth",
          "grouping",
          "placement",
          "disorder",
          "watermarks",
          "scheduling",
          "sort",
          "workers");
  static final List<String> WORKLOADS =
      Stream.of(Workloads.names(), NexmarkQueries.NAMES, SpillCase.labels())
          .flatMap(List::stream)
          .toList();

  private static final int MAX_ROUNDS = 100;
  private static final int MAX_SECONDS = 3_600;

  static Settings parse(List<String> options, int availableCores) {
    int rounds = DEFAULT_ROUNDS;
    int seconds = MIN_SECONDS;
    int cores = availableCores;
    List<String> workloads = WORKLOADS;
    List<String> measures = MEASURES;
    for (String option : options) {
      String[] parts = option.split("=", 2);
      String name = parts[0];
      String value = parts.length == 2 ? parts[1] : "";
      switch (name) {
        case "--rounds" -> rounds = number(name, value, 1, MAX_ROUNDS);
        case "--seconds" -> seconds = number(name, value, MIN_SECONDS, MAX_SECONDS);
        case "--cores" -> cores = number(name, value, 1, availableCores);
        case "--workloads" -> workloads = subset(name, value, WORKLOADS);
        case "--measures" -> measures = subset(name, value, MEASURES);
        default -> throw new UsageException("unknown option '" + option + "'");
      }
    }
    return new Settings(rounds, seconds, cores, workloads, measures);
  }

  private static int number(String name, String value, int min, int max) {
    if (value.matches("[0-9]{1,9}")) {
      int number = Integer.parseInt(value);
      if (number >= min && number <= max) {
        return number;
      }
    }
    throw new UsageException(
        "%s=N takes a whole number from %d to %d, not '%s'".formatted(name, min, max, value));
  }

  private static List<String> subset(String name, String value, List<String> choices) {
    List<String> chosen = List.of(value.split(",", -1));
    for (String choice : chosen) {
      if (!choices.contains(choice)) {
        throw new UsageException(
            "%s=A,B takes any of %s, not '%s'".formatted(name, String.join(", ", choices), choice));
      }
    }
    return chosen;
  }
}
