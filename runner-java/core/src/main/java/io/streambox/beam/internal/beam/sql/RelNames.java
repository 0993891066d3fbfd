package io.streambox.beam.internal.beam.sql;

import com.google.protobuf.InvalidProtocolBufferException;
import io.streambox.beam.internal.logical.StoredState;
import io.streambox.beam.internal.proto.SqlNode;
import java.io.UncheckedIOException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.beam.model.pipeline.v1.RunnerApi;

/**
 * Names a relational node by its kind and position in its query, such as {@code Query/Calc2}, and
 * the read of a table by that table. Beam's own names have a counter of all the nodes that the JVM
 * has planned. State that is stored under such a name could not be restored after any edit to the
 * query, or after planning another query first.
 */
public final class RelNames {
  private RelNames() {}

  /** Returns the name for a node whose composite has this unique name. */
  public static String of(SqlNode node, String compositeName) {
    String query = compositeName.substring(0, compositeName.lastIndexOf('/') + 1);
    if (node.getTable().isEmpty()) {
      return query + node.getKind() + node.getPosition();
    }
    String table = query + "Table(" + node.getTable() + ")";
    return node.getPosition() == 1 ? table : table + node.getPosition();
  }

  /**
   * Renames the composites that {@link SqlNodes} has described, with their parts and collections. A
   * composite keeps Beam's name if the snapshot has state under it.
   */
  public static RunnerApi.Components applyTo(RunnerApi.Components components, StoredState stored) {
    // A table or an error handler may apply a query of its own, which must be renamed after it.
    List<RunnerApi.PTransform> outermostFirst =
        components.getTransformsMap().values().stream()
            .filter(transform -> transform.getSpec().getUrn().equals(SqlNodes.URN))
            .sorted(Comparator.comparingInt(transform -> transform.getUniqueName().length()))
            .toList();
    Map<String, String> names = new HashMap<>();
    for (RunnerApi.PTransform composite : outermostFirst) {
      String name = rename(composite.getUniqueName(), names);
      names.put(
          composite.getUniqueName(),
          stored.hasNodeWithin(name) ? name : of(nodeOf(composite), name));
    }
    if (names.isEmpty()) {
      return components;
    }
    RunnerApi.Components.Builder renamed = components.toBuilder();
    for (var transform : components.getTransformsMap().entrySet()) {
      String name = rename(transform.getValue().getUniqueName(), names);
      renamed.putTransforms(
          transform.getKey(), transform.getValue().toBuilder().setUniqueName(name).build());
    }
    for (var collection : components.getPcollectionsMap().entrySet()) {
      String name = rename(collection.getValue().getUniqueName(), names);
      renamed.putPcollections(
          collection.getKey(), collection.getValue().toBuilder().setUniqueName(name).build());
    }
    return renamed.build();
  }

  /** Replaces the start of the name, if that is the name of one of the composites. */
  private static String rename(String name, Map<String, String> composites) {
    for (int end = name.length(); end > 0; end = name.lastIndexOf('/', end - 1)) {
      String composite = composites.get(name.substring(0, end));
      if (composite != null) {
        return composite + name.substring(end);
      }
    }
    return name;
  }

  private static SqlNode nodeOf(RunnerApi.PTransform composite) {
    try {
      return SqlNode.parseFrom(composite.getSpec().getPayload().asReadOnlyByteBuffer());
    } catch (InvalidProtocolBufferException e) {
      throw new UncheckedIOException("Could not translate " + composite.getUniqueName(), e);
    }
  }
}
