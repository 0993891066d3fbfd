package io.streambox.beam.internal.snapshot;

import io.streambox.beam.internal.proto.Stored;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A snapshot whose parts have been matched to the nodes of a plan.
 *
 * @param parts the part to restore into each node, by the node's number
 */
public record Restoration(StoredSnapshot snapshot, Map<Integer, Stored.Manifest.Part> parts) {
  private static final Logger LOG = LoggerFactory.getLogger(Restoration.class);

  /**
   * Matches parts to nodes by their step names and roles. A role tells the nodes of one step apart.
   *
   * @param nodes the step, role and state schema of each node of the plan
   * @throws IllegalArgumentException naming each step whose state cannot be restored
   */
  public static Restoration of(
      StoredSnapshot snapshot, List<Stored.Manifest.Part> nodes, boolean allowsNonRestoredState) {
    return new Restoration(
        snapshot,
        match(snapshot.manifest(), nodes, allowsNonRestoredState, snapshot.file().toString()));
  }

  /** Like {@link #of}, for a manifest alone. Error messages call the snapshot {@code from}. */
  public static Map<Integer, Stored.Manifest.Part> match(
      Stored.Manifest manifest,
      List<Stored.Manifest.Part> nodes,
      boolean allowsNonRestoredState,
      String from) {
    Map<List<String>, Integer> byName = new HashMap<>();
    for (int node = 0; node < nodes.size(); node++) {
      byName.put(nameOf(nodes.get(node)), node);
    }
    Map<Integer, Stored.Manifest.Part> parts = new TreeMap<>();
    Set<String> faults = new LinkedHashSet<>();
    for (Stored.Manifest.Part part : manifest.getPartsList()) {
      Integer node = byName.get(nameOf(part));
      List<String> changes = node == null ? List.of() : changes(part, nodes.get(node));
      if (node != null && changes.isEmpty()) {
        parts.put(node, part);
        continue;
      } else if (!part.getHasState()) {
        continue;
      }
      if (node != null) {
        changes.forEach(change -> faults.add("'" + part.getStep() + "': " + change));
      } else if (allowsNonRestoredState) {
        LOG.warn("Dropping the state of '{}', which is not in this pipeline", part.getStep());
      } else {
        faults.add(
            "'%s' has state, but is not in this pipeline. --allowNonRestoredState would drop it"
                .formatted(part.getStep()));
      }
    }
    if (!faults.isEmpty()) {
      throw new IllegalArgumentException(
          "This pipeline cannot be restored from "
              + from
              + ":\n  - "
              + String.join("\n  - ", faults));
    }
    return parts;
  }

  private static List<String> nameOf(Stored.Manifest.Part part) {
    return List.of(part.getStep(), part.getRole());
  }

  private static List<String> changes(Stored.Manifest.Part stored, Stored.Manifest.Part now) {
    Set<String> properties = new TreeSet<>(stored.getStateSchemaMap().keySet());
    properties.addAll(now.getStateSchemaMap().keySet());
    List<String> changes = new ArrayList<>();
    for (String property : properties) {
      String was = stored.getStateSchemaOrDefault(property, "none");
      String is = now.getStateSchemaOrDefault(property, "none");
      if (!was.equals(is)) {
        changes.add("its %s has changed from %s to %s".formatted(property, was, is));
      }
    }
    return changes;
  }
}
