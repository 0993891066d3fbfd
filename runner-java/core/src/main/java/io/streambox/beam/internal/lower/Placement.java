package io.streambox.beam.internal.lower;

/**
 * Where a transform, or a part of one, runs. Each placement is a line of EXPLAIN.
 *
 * @param step the transform's unique name
 * @param detail says how or why the step runs there, and may be empty
 * @param isFallback whether the detail says why a faster way was not open. EXPLAIN prints such a
 *     detail even where it folds the step into a library transform's line
 */
public record Placement(String step, Where where, String detail, boolean isFallback) {
  /** The places, by the names that {@code --streamboxExplain} prints. */
  public enum Where {
    NATIVE,
    COMPILED,
    FNAPI
  }

  public static Placement inEngine(String step, String detail) {
    return new Placement(step, Where.NATIVE, detail, false);
  }

  public static Placement compiled(String step, String detail) {
    return new Placement(step, Where.COMPILED, detail, false);
  }

  /** Returns the placement of this step in a stage that has turned out to run in a harness. */
  public Placement inHarness() {
    return new Placement(step, Where.FNAPI, detail, isFallback);
  }

  /** Returns this placement, marked as one whose detail says why a faster way was not open. */
  public Placement asFallback() {
    return new Placement(step, where, detail, true);
  }

  /** Returns the placement of a step that the engine could not run, for the given reason. */
  Placement notNativeBecause(String reason) {
    return withRemark("not native, since " + reason).asFallback();
  }

  /** Returns this placement with more detail. The remark may be empty. */
  Placement withRemark(String remark) {
    String separator = detail.isEmpty() || remark.isEmpty() ? "" : "; ";
    return new Placement(step, where, detail + separator + remark, isFallback);
  }
}
