package io.streambox.beam.internal.logical;

import io.streambox.beam.internal.state.StateDeclarations;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The state variables and timers of a stateful DoFn. Both lists are sorted by id, and the engine
 * knows a variable or a timer family by its index in its list.
 *
 * @param expiryFamily the timer family that stands for {@code @OnWindowExpiration}, or empty
 * @param sortsByTime whether the DoFn requires its input in order of time
 * @param expiryMayBeLate whether {@code @OnWindowExpiration} holds the watermark only at a window's
 *     expiry. Otherwise the watermark is held at the window's end, so that the method's output is
 *     on time.
 * @param encodedElements the edge whose encoded elements the variables hold as byte arrays, or null
 *     if there is none. Such state cannot be restored once that edge's coder has changed.
 */
public record UserState(
    List<Variable> variables,
    List<StateDeclarations.Family> timerFamilies,
    String expiryFamily,
    boolean sortsByTime,
    boolean expiryMayBeLate,
    @Nullable Edge encodedElements) {
  /** Beam's kinds of state. Their names are stored, in lower case. */
  public enum Kind {
    READ_MODIFY_WRITE,
    BAG,
    COMBINING,
    MAP,
    SET,
    ORDERED_LIST,
    MULTIMAP
  }

  /**
   * A state variable.
   *
   * @param types the type of what is stored, or for a map the types of its keys and its values
   */
  public record Variable(String id, Kind kind, List<ElementType> types) {
    /**
     * Returns whether the variable may hold many values, so that the DoFn may be using it to buffer
     * its input.
     */
    public boolean isCollection() {
      return (kind != Kind.READ_MODIFY_WRITE && kind != Kind.COMBINING)
          || types.get(0).isCollection();
    }
  }

  public UserState {
    variables = variables.stream().sorted(Comparator.comparing(Variable::id)).toList();
    timerFamilies =
        timerFamilies.stream().sorted(Comparator.comparing(StateDeclarations.Family::id)).toList();
  }

  public UserState withLateExpiry() {
    return new UserState(
        variables,
        timerFamilies,
        expiryFamily,
        sortsByTime,
        /* expiryMayBeLate= */ true,
        encodedElements);
  }

  /** Returns the numbering of the variables and timers that the engine and the stage share. */
  public StateDeclarations declarations() {
    // Beam's generated invokers pass ids as constants, so interned ids can be found by identity.
    return new StateDeclarations(
        variables.stream().map(variable -> variable.id().intern()).toList(),
        timerFamilies.stream()
            .map(family -> new StateDeclarations.Family(family.id().intern(), family.domain()))
            .toList(),
        expiryFamily);
  }

  /** Returns the state's format. A harness encodes state differently from a compiled step. */
  public StateFormat format(boolean inHarness) {
    StateFormat format =
        encodedElements == null
            ? StateFormat.EMPTY
            : StateFormat.ofElements(encodedElements, " in chunks");
    for (Variable variable : variables) {
      String description =
          variable.kind().name().toLowerCase(Locale.ROOT)
              + TypeDescriptions.list(
                  variable.types().stream().map(type -> TypeDescriptions.of(type.coder())))
              + (inHarness ? " in a harness" : "");
      format = format.with("state '" + variable.id() + "'", description);
    }
    for (StateDeclarations.Family family : timerFamilies) {
      format = format.with("timer '" + family.id() + "'", family.domain().name());
    }
    return format;
  }
}
