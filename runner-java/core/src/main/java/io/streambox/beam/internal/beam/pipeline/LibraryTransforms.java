package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.beam.sql.SqlNodes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.runners.TransformHierarchy;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;

/**
 * Tells the composite transforms of Beam, its connectors and this runner from the user's own, so
 * that EXPLAIN can show each of them as one line.
 */
public final class LibraryTransforms {
  // The annotations that name a transform's class. Python's SDK adds its own.
  private static final String JAVA_TYPE = "streambox:java_type";
  private static final String PYTHON_TYPE = "python_type";

  private static final List<String> LIBRARIES =
      List.of("org.apache.beam.", "apache_beam.", "io.streambox.beam.");

  /** Beam's examples count as users' code, as do the classes that only wrap a user's function. */
  private static final List<String> USER_CODE_IN_LIBRARIES =
      List.of(
          "org.apache.beam.examples.",
          PTransform.class.getName() + "$",
          "apache_beam.examples.",
          "apache_beam.transforms.ptransform.");

  private LibraryTransforms() {}

  /** Returns the proto of a Java pipeline, with the class of each composite as an annotation. */
  public static RunnerApi.Pipeline annotate(RunnerApi.Pipeline proto, Pipeline pipeline) {
    Map<String, String> types = new HashMap<>();
    pipeline.traverseTopologically(
        new Pipeline.PipelineVisitor.Defaults() {
          @Override
          public CompositeBehavior enterCompositeTransform(TransformHierarchy.Node node) {
            if (!node.isRootNode()) {
              types.put(node.getFullName(), node.getTransform().getClass().getName());
            }
            return CompositeBehavior.ENTER_TRANSFORM;
          }
        });
    RunnerApi.Pipeline.Builder annotated = proto.toBuilder();
    for (var entry : proto.getComponents().getTransformsMap().entrySet()) {
      String type = types.get(entry.getValue().getUniqueName());
      if (type != null) {
        RunnerApi.PTransform.Builder transform = entry.getValue().toBuilder();
        transform.putAnnotations(JAVA_TYPE, ByteString.copyFromUtf8(type));
        annotated.getComponentsBuilder().putTransforms(entry.getKey(), transform.build());
      }
    }
    return annotated.build();
  }

  /**
   * Returns the library's composites that have none of the user's inside, and no SQL. Each of a
   * query's operators is folded by itself.
   */
  static FoldedTransforms foldedIn(RunnerApi.Components components) {
    Map<Boolean, Set<String>> byIsParDo =
        components.getTransformsMap().values().stream()
            .filter(
                transform ->
                    transform.getSubtransformsCount() > 0
                        && isFromLibrary(transform)
                        && !hasPartToShow(transform, components))
            .collect(
                Collectors.partitioningBy(
                    transform -> typeOf(transform).equals(ParDo.SingleOutput.class.getName()),
                    Collectors.mapping(RunnerApi.PTransform::getUniqueName, Collectors.toSet())));
    return new FoldedTransforms(
        byIsParDo.getOrDefault(false, Set.of()), byIsParDo.getOrDefault(true, Set.of()));
  }

  /** Where an SDK has not named the class, only a standard URN shows that a transform is Beam's. */
  private static boolean isFromLibrary(RunnerApi.PTransform transform) {
    String type = typeOf(transform);
    return type.isEmpty()
        ? transform.getSpec().getUrn().startsWith("beam:transform:") || isSqlNode(transform)
        : LIBRARIES.stream().anyMatch(type::startsWith)
            && USER_CODE_IN_LIBRARIES.stream().noneMatch(type::startsWith);
  }

  private static boolean hasPartToShow(
      RunnerApi.PTransform transform, RunnerApi.Components components) {
    return transform.getSubtransformsList().stream()
        .map(components::getTransformsOrThrow)
        .filter(part -> part.getSubtransformsCount() > 0)
        .anyMatch(
            part ->
                isSqlNode(part)
                    || (!typeOf(part).isEmpty() && !isFromLibrary(part))
                    || hasPartToShow(part, components));
  }

  private static boolean isSqlNode(RunnerApi.PTransform transform) {
    return transform.getSpec().getUrn().equals(SqlNodes.URN);
  }

  /** Returns the name of the transform's class, or the empty string if that is not known. */
  private static String typeOf(RunnerApi.PTransform transform) {
    ByteString python = transform.getAnnotationsOrDefault(PYTHON_TYPE, ByteString.EMPTY);
    return transform.getAnnotationsOrDefault(JAVA_TYPE, python).toStringUtf8();
  }
}
