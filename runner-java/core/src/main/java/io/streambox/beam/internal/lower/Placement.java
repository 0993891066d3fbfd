package io.streambox.beam.internal.lower;

/**
 * Where a transform, or a part of one, runs. Each placement is a line of EXPLAIN.
 *
 * @param step the transform's unique name
 * @param detail says how or why the step runs there, and may be empty
 */
public record Placement(String step, Where where, String detail) {
  /** The places, by the names that {@code --streamboxExplain} prints. */
  public enum Where {
    NATIVE,
    COMPILED,
    FNAPI
  }

  public static Placement inEngine(String step, String detail) {
    return new Placement(step, Where.NATIVE, detail);
  }

  public static Placement compiled(String step, String detail) {
    return new Placement(step, Where.COMPILED, detail);
  }

  /** Returns the placement of this step in a stage that has turned out to run in a harness. */
  public Placement inHarness() {
    return new Placement(step, Where.FNAPI, detail);
  }
}
