package io.streambox.beam.internal.beam.job;

import io.streambox.beam.internal.beam.JavaSerialization;
import org.apache.beam.sdk.metrics.MetricName;

/** Knows the names of classes in Beam's runners and harness, and never loads them. */
public final class BeamClasses {
  private BeamClasses() {}

  /** Whether Beam's own Flink runner is on the pipeline's classpath. */
  public static boolean hasFlinkRunner() {
    String options = "org/apache/beam/runners/flink/FlinkPipelineOptions.class";
    return JavaSerialization.userClassLoader().getResource(options) != null;
  }

  /** Whether a class belongs to Beam's Java SDK harness. */
  public static boolean isInHarness(String className) {
    return className.startsWith("org.apache.beam.fn.harness.");
  }

  /** Returns the counter in which Beam's other runners report late records. */
  public static MetricName lateRecordsCounter() {
    return MetricName.named(
        "org.apache.beam.runners.core.LateDataDroppingDoFnRunner", "droppedDueToLateness");
  }
}
