package io.streambox.benchmarks.workloads;

import java.util.List;

/** Every workload, by the name that the command line uses. */
public final class Workloads {
  private Workloads() {}

  public static List<Workload<?, ?>> all() {
    return List.of(
        new Ysb(),
        new WordCount(),
        new SumPerKey(),
        new MedianPerKey(),
        new SessionCounts(),
        new StatefulSum(),
        LongWindowGroups.ofManyKeys(),
        LongWindowGroups.ofOneKey(),
        LongWindowBags.ofManyKeys(),
        LongWindowBags.ofOneKey());
  }

  public static List<String> names() {
    return all().stream().map(Workload::name).toList();
  }

  public static Workload<?, ?> named(String name) {
    for (Workload<?, ?> workload : all()) {
      if (workload.name().equals(name)) {
        return workload;
      }
    }
    throw new IllegalArgumentException(
        "unknown workload '%s'; choose from %s".formatted(name, String.join(", ", names())));
  }
}
