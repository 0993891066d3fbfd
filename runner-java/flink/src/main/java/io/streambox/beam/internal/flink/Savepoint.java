package io.streambox.beam.internal.flink;

import io.streambox.beam.internal.flink.SavepointReader.StoredOperator;
import io.streambox.beam.internal.fragment.Fragment;
import io.streambox.beam.internal.fragment.Fragments;
import io.streambox.beam.internal.fragment.StateSchemas;
import io.streambox.beam.internal.logical.StateId;
import io.streambox.beam.internal.proto.Stored;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.streaming.api.graph.StreamGraphHasherV2;

/**
 * What the savepoint that a job starts from means for that job's plan. The planner keeps the
 * formats of the state that it holds. Operators without state may come and go as plans improve, and
 * Flink must be kept from refusing the savepoint for that. Immutable.
 */
final class Savepoint {
  private final Map<OperatorID, StoredOperator> operators = new LinkedHashMap<>();

  /** {@code operators} is empty for a job that starts from nothing. */
  Savepoint(List<StoredOperator> operators) {
    operators.forEach(operator -> this.operators.put(operator.id(), operator));
  }

  /**
   * Returns a manifest of all the fragments' state. An operator that had finished has left nothing
   * but the hash of its uid, so it is looked for among {@code steps}.
   */
  Stored.Manifest manifest(Collection<String> steps) {
    Stored.Manifest.Builder manifest = Stored.Manifest.newBuilder();
    operators.values().forEach(operator -> manifest.addAllParts(partsOf(operator)));
    if (operators.values().stream().noneMatch(StoredOperator::hadFinished)) {
      return manifest.build();
    }
    for (String step : steps) {
      for (StateId.Role role : StateId.Role.values()) {
        Stored.Manifest.Part part =
            Stored.Manifest.Part.newBuilder().setStep(step).setRole(role.storedName()).build();
        if (hadFinished(Fragments.idOf(part))) {
          manifest.addParts(part);
        }
      }
    }
    return manifest.build();
  }

  boolean has(Fragment fragment) {
    return operators.containsKey(idOf(fragment.id()));
  }

  boolean hadFinished(Fragment fragment) {
    return hadFinished(fragment.id());
  }

  private boolean hadFinished(String uid) {
    StoredOperator operator = operators.get(idOf(uid));
    return operator != null && operator.hadFinished();
  }

  /** Whether these fragments lack some of the stored operators, none of which had any state. */
  boolean lacksOnlyStateless(List<Fragment> fragments) {
    Set<OperatorID> claimed =
        fragments.stream()
            .flatMap(fragment -> Stream.of(fragment.id(), OperatorGraph.driverUidOf(fragment)))
            .map(Savepoint::idOf)
            .collect(Collectors.toSet());
    List<StoredOperator> unclaimed =
        operators.values().stream().filter(operator -> !claimed.contains(operator.id())).toList();
    return !unclaimed.isEmpty() && unclaimed.stream().allMatch(Savepoint::isStateless);
  }

  private static boolean isStateless(StoredOperator operator) {
    List<Stored.Manifest.Part> parts = partsOf(operator);
    return operator.hadFinished()
        || (!parts.isEmpty() && parts.stream().noneMatch(Stored.Manifest.Part::getHasState));
  }

  private static List<Stored.Manifest.Part> partsOf(StoredOperator operator) {
    byte[] schema = operator.stateSchema();
    try {
      return schema == null ? List.of() : StateSchemas.parse(schema).getPartsList();
    } catch (IOException e) {
      throw new UncheckedIOException("The savepoint is damaged", e);
    }
  }

  private static OperatorID idOf(String uid) {
    return new OperatorID(StreamGraphHasherV2.generateUserSpecifiedHash(uid));
  }
}
