package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.fnapi.StageDescription;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.Environment;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.jspecify.annotations.Nullable;

/**
 * A transform for an SDK harness, which has yet to be joined to its main input and its outputs.
 * {@link HarnessTransforms} makes these, and {@link HarnessStageBuilder} joins them into stages.
 */
public final class HarnessTransform {
  final RunnerApi.PTransform proto;
  final String inputTag;

  /**
   * The outputs' tags, in the order in which the outputs are given to {@link
   * HarnessStageBuilder#addTransform}.
   */
  final List<String> outputTags;

  /** The edges that {@link #proto} names as its side inputs. */
  final List<Edge> sideInputs;

  /** The name of the class of the user's function, or empty if it is unknown. */
  final String userClass;

  /** Describes the state and timers of a stateful ParDo. It is null for any other transform. */
  final StageDescription.@Nullable Keyed keyed;

  /** Describes a splittable ParDo's residuals. It is null unless this processes restrictions. */
  final StageDescription.@Nullable Splittable splittable;

  private final Environment environment;

  HarnessTransform(
      RunnerApi.PTransform proto,
      String inputTag,
      List<String> outputTags,
      List<Edge> sideInputs,
      Environment environment,
      String userClass,
      StageDescription.@Nullable Keyed keyed,
      StageDescription.@Nullable Splittable splittable) {
    this.proto = proto;
    this.inputTag = inputTag;
    this.outputTags = outputTags;
    this.sideInputs = sideInputs;
    this.environment = environment;
    this.userClass = userClass;
    this.keyed = keyed;
    this.splittable = splittable;
  }

  public Environment environment() {
    return environment;
  }

  /** Returns whether the harness runs the transform in a generated loop. */
  public boolean isCompiled() {
    return environment.compiledUrns().contains(proto.getSpec().getUrn())
        && PythonAnnotations.whyNotCompiled(proto).isEmpty();
  }

  /**
   * Returns what the SDK says of how the transform is compiled, or else of why it is not. That may
   * be nothing.
   */
  public String remark() {
    return isCompiled()
        ? PythonAnnotations.remarkOn(proto)
        : PythonAnnotations.whyNotCompiled(proto);
  }
}
