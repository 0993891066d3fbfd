package io.streambox.beam.internal.logical;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A Reshuffle or a Redistribute. On one machine it only ends the stage, so that the engine can
 * share the elements among the threads. On a cluster it also moves them between subtasks.
 *
 * @param microseconds the functions that carry the microseconds of Python's timestamps through the
 *     engine, whose rows have only milliseconds. It is null unless those must be kept
 * @param expansion Beam's own implementation, which groups by key. It is empty unless the keys are
 *     {@link Keys#CHOSEN_BY_USER}.
 */
public record Exchange(
    String name,
    Keys keys,
    @Nullable MicrosecondFns microseconds,
    List<Operator> expansion,
    Edge input,
    Edge output)
    implements Operator.Unary {
  /** What the elements' keys mean to the exchange. */
  public enum Keys {
    /** The elements are not KVs, or the transform redistributes them arbitrarily. */
    NONE,
    /** The elements are KVs, but Python's and Go's Reshuffle do not route them by their keys. */
    NOT_ROUTED,
    /** Each element has been given a random key, only so that it can be moved. */
    RANDOM,

    /** The elements are KVs whose keys the user chose, and are routed by those keys. */
    CHOSEN_BY_USER
  }

  public Exchange {
    expansion = List.copyOf(expansion);
  }

  public Exchange withOutput(Edge other) {
    return new Exchange(name, keys, microseconds, expansion, input, other);
  }
}
