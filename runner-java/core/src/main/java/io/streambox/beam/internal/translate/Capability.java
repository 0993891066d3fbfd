package io.streambox.beam.internal.translate;

/**
 * A line of the manual's table of what the runner supports.
 *
 * @param byDefault where it runs, in the words of {@code --streamboxExplain}, or {@link #REFUSED}
 * @param withFnApi the same with {@code --streamboxStages=fnapi}
 */
record Capability(String feature, String byDefault, String withFnApi, String note) {
  static final String REFUSED = "refused";

  static Capability inEngine(String feature, String note) {
    return new Capability(feature, "native", "native", note);
  }

  static Capability userCode(String feature, String note) {
    return new Capability(feature, "compiled", "fnapi", note);
  }

  static Capability inRunner(String feature, String note) {
    return new Capability(feature, "compiled", "compiled", note);
  }

  static Capability refused(String feature, String note) {
    return new Capability(feature, REFUSED, REFUSED, note);
  }
}
