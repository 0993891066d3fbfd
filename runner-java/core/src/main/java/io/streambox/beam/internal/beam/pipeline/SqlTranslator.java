package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.beam.NotNativeException;
import io.streambox.beam.internal.beam.sql.RelComposite;
import io.streambox.beam.internal.beam.sql.RelNames;
import io.streambox.beam.internal.beam.sql.SqlNodes;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.RowTransform;
import io.streambox.beam.internal.proto.SqlNode;
import java.io.IOException;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.jspecify.annotations.Nullable;

/** Translates the composites of Beam SQL's relational nodes, which {@link SqlNodes} has marked. */
final class SqlTranslator implements TransformTranslator {
  @Override
  public List<String> urns() {
    return List.of(SqlNodes.URN);
  }

  @Override
  public List<Capability> capabilities() {
    return List.of(
        Capability.builtIn(
            "`SqlTransform`",
            "Each operator that the engine lacks is compiled. See [SQL](sql.md)"));
  }

  @Override
  public @Nullable List<Operator> translate(RunnerApi.PTransform transform, Translation translation)
      throws IOException {
    Components components = translation.components;
    SqlNode node = SqlNode.parseFrom(transform.getSpec().getPayload().asReadOnlyByteBuffer());
    if (node.getContentCase() == SqlNode.ContentCase.CONTENT_NOT_SET
        || components.environmentOf(transform).usesHarness()) {
      return null;
    }
    List<Edge> inputs =
        node.getInputTagsList().stream()
            .map(transform::getInputsOrThrow)
            .map(components::edge)
            .toList();
    RelComposite composite =
        new RelComposite(
            RelNames.of(node, transform.getUniqueName()),
            inputs,
            components.onlyOutput(transform),
            translation.expansionOf(transform),
            translation.stored);
    try {
      return SqlNodes.translate(node, composite);
    } catch (NotNativeException e) {
      return List.of(RowTransform.notNative(composite.name(), e.reason(), composite.expansion()));
    }
  }
}
