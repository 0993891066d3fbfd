package io.streambox.benchmarks.driver;

/**
 * Whether a figure has reached its target. A miss is reported, and is not an error: it may be the
 * machine's doing.
 */
enum Verdict {
  MET,
  MISSED;

  static Verdict of(boolean met) {
    return met ? MET : MISSED;
  }
}
