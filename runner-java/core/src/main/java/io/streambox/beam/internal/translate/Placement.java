package io.streambox.beam.internal.translate;

/** Where a transform, or a part of one, runs. {@code detail} says how or why, and may be empty. */
public record Placement(String step, Where where, String detail) {
  /** The names that {@code --streamboxExplain} prints. */
  public enum Where {
    NATIVE,
    COMPILED,
    FNAPI
  }

  static Placement inEngine(String step, String detail) {
    return new Placement(step, Where.NATIVE, detail);
  }

  Placement inHarness() {
    return new Placement(step, Where.FNAPI, detail);
  }

  static Placement compiled(String step, String detail) {
    return new Placement(step, Where.COMPILED, detail);
  }
}
