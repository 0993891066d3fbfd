package io.streambox.benchmarks.driver;

/** A named set of measurements. Prints its report on stdout and its progress on stderr. */
interface Suite {
  void run(Settings settings, Launcher launcher);
}
