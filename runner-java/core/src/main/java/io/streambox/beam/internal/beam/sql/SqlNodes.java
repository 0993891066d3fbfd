package io.streambox.beam.internal.beam.sql;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Multiset;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import io.streambox.beam.internal.beam.NotNativeException;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.proto.SqlNode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.runners.TransformHierarchy;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;

/**
 * Carries relational nodes from a pipeline's objects, through its portable proto, to the planner.
 *
 * <p>A node's description is the payload of its composite, under {@link #URN}. An annotation would
 * not do, because Python's SDK drops those from the parts of an external transform. A runner that
 * does not know a composite's URN runs its parts.
 */
public final class SqlNodes {
  /** The version changes whenever a payload that an older release wrote would be misread. */
  public static final String URN = "streambox:transform:sql_node:v1";

  private static final String REL_PACKAGE = "org.apache.beam.sdk.extensions.sql.impl.rel.";

  /** Beam names a node's composite after the node's class and id. */
  private static final Pattern COMPOSITE_NAME = Pattern.compile("(.*/)?(Beam(\\w+)Rel)_\\d+");

  /**
   * Releases of Beam differ in which of these come before the name of a table that has no schema.
   */
  private static final Set<String> DEFAULT_SCHEMAS = Set.of("beam", "default");

  private SqlNodes() {}

  /** Returns the pipeline's components, with a description of each relational node added. */
  public static RunnerApi.Components describe(RunnerApi.Components components, Pipeline pipeline) {
    Map<String, SqlNode> nodes = readAll(pipeline);
    RunnerApi.Components.Builder described = components.toBuilder();
    for (var entry : components.getTransformsMap().entrySet()) {
      SqlNode node = nodes.get(entry.getValue().getUniqueName());
      if (node != null
          && entry.getValue().getSpec().getUrn().isEmpty()
          && entry.getValue().getSubtransformsCount() > 0) {
        RunnerApi.PTransform.Builder composite = entry.getValue().toBuilder();
        composite.getSpecBuilder().setUrn(URN).setPayload(ByteString.copyFrom(node.toByteArray()));
        described.putTransforms(entry.getKey(), composite.build());
      }
    }
    return described.build();
  }

  /**
   * Returns the operators for a node that {@link #describe} has described.
   *
   * @throws NotNativeException if the node has to run as its expansion
   */
  public static List<Operator> translate(SqlNode node, RelComposite composite)
      throws InvalidProtocolBufferException {
    if (node.hasJavaReason()) {
      throw new NotNativeException(node.getJavaReason());
    }
    RelTranslator<?> translator =
        find(any -> any.kind().equals(node.getKind()))
            .orElseThrow(() -> new NotNativeException(noOperatorFor(node.getKind())));
    return translate(translator, node, composite);
  }

  private static <SpecT extends MessageLite> List<Operator> translate(
      RelTranslator<SpecT> translator, SqlNode node, RelComposite composite)
      throws InvalidProtocolBufferException {
    return translator.translate(translator.parser().parseFrom(node.getSpec()), composite);
  }

  /** Reads the pipeline's relational nodes, and returns them by their composites' names. */
  private static Map<String, SqlNode> readAll(Pipeline pipeline) {
    Map<String, SqlNode> nodes = new HashMap<>();
    Multiset<String> kindsInQueries = HashMultiset.create();
    pipeline.traverseTopologically(
        new Pipeline.PipelineVisitor.Defaults() {
          @Override
          public void leaveCompositeTransform(TransformHierarchy.Node composite) {
            Matcher name = COMPOSITE_NAME.matcher(composite.getFullName());
            if (!name.matches()
                || !composite.getTransform().getClass().getName().startsWith(REL_PACKAGE)
                || composite.getOutputs().size() != 1) {
              return;
            }
            SqlNode.Builder node = read(composite, name.group(2), name.group(3));
            String kind = node.getTable().isEmpty() ? node.getKind() : "/" + node.getTable();
            int earlier = kindsInQueries.add(name.group(1) + kind, 1);
            nodes.put(composite.getFullName(), node.setPosition(earlier + 1).build());
          }
        });
    return nodes;
  }

  /** Reads one node. The result has no content if the composite should be left as it is. */
  private static SqlNode.Builder read(
      TransformHierarchy.Node composite, String relClass, String shortName) {
    Optional<RelTranslator<?>> translator = find(any -> any.relClasses().contains(relClass));
    SqlNode.Builder node =
        SqlNode.newBuilder().setKind(translator.map(RelTranslator::kind).orElse(shortName));
    composite.getInputs().keySet().forEach(tag -> node.addInputTags(tag.getId()));
    if (translator.isEmpty()) {
      // A node without inputs is a source, which is expected to be Java.
      return node.getInputTagsCount() == 0
          ? node.setTable(tableOf(composite))
          : node.setJavaReason(noOperatorFor(shortName));
    }
    AppliedRel rel =
        new AppliedRel(
            relClass,
            new Reflected(composite.getTransform()),
            List.copyOf(composite.getInputs().values()),
            Iterables.getOnlyElement(composite.getOutputs().values()));
    try {
      MessageLite spec = translator.get().read(rel);
      return spec == null ? node : node.setSpec(spec.toByteString());
    } catch (NotNativeException e) {
      return node.setJavaReason(e.reason());
    } catch (RuntimeException e) {
      // Beam can run the node, so a surprise in Calcite's plan must not fail the job.
      return node.setJavaReason("reading its plan failed with " + e);
    }
  }

  /** Returns the name of the table that a source reads, or the empty string if it is not known. */
  private static String tableOf(TransformHierarchy.Node source) {
    try {
      Reflected table = AppliedRel.nodeOf(new Reflected(source.getTransform())).call("getTable");
      return table.call("getQualifiedName").asList().stream()
          .map(Reflected::asString)
          .dropWhile(DEFAULT_SCHEMAS::contains)
          .collect(Collectors.joining("."));
    } catch (NotNativeException e) {
      return "";
    }
  }

  private static Optional<RelTranslator<?>> find(Predicate<RelTranslator<?>> test) {
    return RelTranslators.ALL.stream().filter(test).findFirst();
  }

  private static String noOperatorFor(String kind) {
    return "the engine has no operator for SQL's " + kind;
  }
}
