package io.streambox.beam.internal.beam.pipeline;

/**
 * A line of the manual's table of what the runner supports.
 *
 * @param byDefault where the feature runs, in the words of {@code --streamboxExplain}, or "refused"
 * @param withFnApi where the feature runs with {@code --streamboxStages=fnapi}
 */
record Capability(String feature, String byDefault, String withFnApi, String note) {
  /** Describes a feature that the engine always runs. */
  static Capability inEngine(String feature, String note) {
    return new Capability(feature, "native", "native", note);
  }

  /**
   * Describes user code that the engine has an equivalent of, which runs natively unless a harness
   * is asked to run it.
   */
  static Capability builtIn(String feature, String note) {
    return new Capability(feature, "native", "fnapi", note);
  }

  /** Describes user code that is compiled, unless a harness is asked to run it. */
  static Capability userCode(String feature, String note) {
    return new Capability(feature, "compiled", "fnapi", note);
  }

  /** Describes a step of the runner's own, which is always compiled. */
  static Capability inRunner(String feature, String note) {
    return new Capability(feature, "compiled", "compiled", note);
  }

  static Capability refused(String feature, String note) {
    return new Capability(feature, "refused", "refused", note);
  }
}
