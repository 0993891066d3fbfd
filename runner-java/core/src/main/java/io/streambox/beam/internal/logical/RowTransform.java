package io.streambox.beam.internal.logical;

import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A transform that has two equivalent forms: operators on rows, which the engine may be able to
 * run, and the transform's own expansion, which can always be run. The optimizer chooses one form
 * as a whole.
 *
 * @param operators the native form, in which each operator comes after those that it reads. It is
 *     empty if the transform has none.
 * @param needsNativeInput whether the native form pays only if its input is in the engine already,
 *     because encoding a row costs more than running the expansion
 * @param whyNotNative what EXPLAIN says if there is no native form, or else null
 */
public record RowTransform(
    String name,
    List<RowOperator> operators,
    List<Operator> expansion,
    boolean needsNativeInput,
    @Nullable String whyNotNative)
    implements Operator {
  public RowTransform {
    operators = List.copyOf(operators);
    expansion = List.copyOf(expansion);
  }

  /** Returns a transform that is worth running natively, wherever its input comes from. */
  public static RowTransform of(RowOperator operator, List<Operator> expansion) {
    return of(operator.name(), List.of(operator), expansion);
  }

  public static RowTransform of(
      String name, List<RowOperator> operators, List<Operator> expansion) {
    return new RowTransform(name, operators, expansion, /* needsNativeInput= */ false, null);
  }

  /** Returns a transform that is worth running natively only on rows that are in the engine. */
  public static RowTransform ifInputIsNative(RowOperator operator, List<Operator> expansion) {
    return new RowTransform(
        operator.name(), List.of(operator), expansion, /* needsNativeInput= */ true, null);
  }

  /** Returns a transform that runs as its expansion, for a reason that EXPLAIN gives. */
  public static RowTransform notNative(String name, String reason, List<Operator> expansion) {
    return new RowTransform(name, List.of(), expansion, /* needsNativeInput= */ false, reason);
  }

  @Override
  public List<Edge> inputs() {
    Set<String> made = outputs().stream().map(Edge::id).collect(Collectors.toSet());
    return parts().stream()
        .flatMap(part -> part.inputs().stream())
        .filter(input -> !made.contains(input.id()))
        .toList();
  }

  /** Returns every edge that the transform makes, including those that only its own parts read. */
  @Override
  public List<Edge> outputs() {
    return parts().stream().flatMap(part -> part.outputs().stream()).toList();
  }

  private List<? extends Operator> parts() {
    return operators.isEmpty() ? expansion : operators;
  }
}
