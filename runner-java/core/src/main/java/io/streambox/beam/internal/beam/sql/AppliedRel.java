package io.streambox.beam.internal.beam.sql;

import java.util.List;
import org.apache.beam.sdk.values.PCollection;

/**
 * A relational node as it has been applied to a pipeline in this JVM.
 *
 * @param relClass the simple name of the node's class, such as {@code BeamCalcRel}
 * @param transform the PTransform that the node has built
 * @param inputs the collections that it was applied to, in the order of the node's inputs
 */
record AppliedRel(
    String relClass, Reflected transform, List<PCollection<?>> inputs, PCollection<?> output) {
  /**
   * Returns Calcite's node. The transforms of aggregations and analytic functions do not refer to
   * theirs, and have copies of its fields instead.
   */
  Reflected node() {
    return nodeOf(transform);
  }

  static Reflected nodeOf(Reflected transform) {
    // this$0 is the compiler's field for the node that encloses the transform's class.
    return transform.field(transform.hasField("this$0") ? "this$0" : "beamRelNode");
  }
}
