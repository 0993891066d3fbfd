package io.streambox.beam.internal.status;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Notices when a job's threads spend most of their time waiting inside one step, as for a service's
 * replies. More threads would then help, but each thread has another instance of every DoFn, so
 * this class only recommends that the user add them. Its advice is text for the user, and is
 * unrelated to the engine's advice to tasks. Thread-safe.
 */
public final class WaitingSteps {
  /** Samples are a tenth of a second apart, so the advice is renewed every three seconds. */
  private static final int SAMPLES_PER_REPORT = 30;

  private final int parallelism;

  // Guarded by this.
  private final Map<String, Integer> waitingSamplesByStep = new HashMap<>();
  private final Set<String> reported = new HashSet<>();
  private int samplesTaken;
  private List<String> advice = List.of();

  public WaitingSteps(int parallelism) {
    this.parallelism = parallelism;
  }

  /**
   * Adds one sample, which lists the step of each thread that is waiting. Returns any advice that
   * has not been given before.
   */
  public synchronized List<String> add(List<String> steps) {
    steps.forEach(step -> waitingSamplesByStep.merge(step, 1, Integer::sum));
    if (++samplesTaken < SAMPLES_PER_REPORT) {
      return List.of();
    }
    List<String> all = new ArrayList<>();
    List<String> notYetReported = new ArrayList<>();
    int samples = SAMPLES_PER_REPORT * parallelism;
    int total = waitingSamplesByStep.values().stream().mapToInt(Integer::intValue).sum();
    waitingSamplesByStep.forEach(
        (step, count) -> {
          // The threads must have waited for more than half of the time. Several steps may wait one
          // after another, so each step that has at least a quarter of the waiting is reported.
          if (2 * total > samples && 4 * count >= total) {
            all.add(describe(step));
            if (reported.add(step)) {
              notYetReported.add(describe(step));
            }
          }
        });
    advice = all;
    waitingSamplesByStep.clear();
    samplesTaken = 0;
    return notYetReported;
  }

  private String describe(String step) {
    return ("Step '%s' is mostly waiting, not computing, and only %d of its calls can wait at once."
            + " Raise --parallelism to overlap more. Each thread has its own instance of every DoFn.")
        .formatted(step, parallelism);
  }

  /** Returns the advice that applies to the last few seconds. */
  public synchronized List<String> advice() {
    return advice;
  }
}
