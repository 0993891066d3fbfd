package io.streambox.beam.internal.logical;

import io.streambox.beam.internal.proto.Stored;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * What planning knows of the snapshot that a job will be restored from. An optimizer rule consults
 * this object before it changes how an operator's state is stored, so that the optimized job can
 * still restore an old snapshot.
 */
public final class StoredState {
  /** For a job that starts from nothing, which leaves planning free to choose every format. */
  public static final StoredState NONE = of(List.of());

  private final Map<List<String>, Stored.Manifest.Part> partsByStepAndRole = new HashMap<>();
  private final Set<String> steps = new HashSet<>();

  private StoredState(List<Stored.Manifest.Part> parts) {
    for (Stored.Manifest.Part part : parts) {
      partsByStepAndRole.put(List.of(part.getStep(), part.getRole()), part);
      steps.add(part.getStep());
    }
  }

  /** Describes the snapshot that has these parts. */
  public static StoredState of(List<Stored.Manifest.Part> parts) {
    return new StoredState(parts);
  }

  /** Returns whether the snapshot has any node that is named after this operator. */
  public boolean hasNodeOf(Operator operator) {
    return steps.contains(operator.name());
  }

  /** Returns whether the snapshot has a node that is named after a part of this composite. */
  public boolean hasNodeWithin(String composite) {
    return steps.stream().anyMatch(step -> step.startsWith(composite + "/"));
  }

  /** Returns whether the snapshot holds the aggregate's state as its CombineFn's accumulators. */
  public boolean holdsAccumulatorsOf(Aggregate aggregate) {
    String step = aggregate.stateId().step();
    String role = aggregate.stateId().role().storedName();
    String operation = property(step, role, StateFormat.OPERATION);
    return (operation.equals(StateFormat.ACCUMULATORS) || operation.equals(StateFormat.ALL_VALUES))
        && property(step, role, StateFormat.CODER)
            .replace(StateFormat.WIRE_ENCODED, "")
            .equals(TypeDescriptions.of(aggregate.accumulators().type().coder()));
  }

  /** Returns whether some input of the snapshot's node stored its elements in this format. */
  public boolean holdsElements(StateId id, StateFormat elements) {
    String coder = Objects.requireNonNull(elements.toStored().get(StateFormat.CODER));
    return property(id, StateFormat.CODER).contains(coder);
  }

  /** Returns whether the snapshot's node of this step and role has wire-encoded values. */
  public boolean isWireEncoded(String step, String role) {
    return property(step, role, StateFormat.CODER).contains(StateFormat.WIRE_ENCODED);
  }

  /** Returns whether the snapshot has this state, with values that only Java can read or write. */
  public boolean isJavaEncoded(StateId id) {
    String role = id.role().storedName();
    return !property(id.step(), role, StateFormat.CODER).isEmpty()
        && !isWireEncoded(id.step(), role);
  }

  String property(StateId id, String property) {
    return property(id.step(), id.role().storedName(), property);
  }

  /**
   * Returns a property of a node's stored state format, or the empty string if the snapshot has no
   * such node or property.
   */
  private String property(String step, String role, String property) {
    Stored.Manifest.Part part = partsByStepAndRole.get(List.of(step, role));
    return part == null ? "" : part.getStateSchemaOrDefault(property, "");
  }
}
