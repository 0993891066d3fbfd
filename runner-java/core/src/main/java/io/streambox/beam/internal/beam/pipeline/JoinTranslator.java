package io.streambox.beam.internal.beam.pipeline;

import com.google.common.collect.Iterables;
import io.streambox.beam.internal.beam.NotNativeException;
import io.streambox.beam.internal.beam.PrivateFields;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.GroupBy;
import io.streambox.beam.internal.logical.Join;
import io.streambox.beam.internal.logical.NestOptionalSides;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.ParDoOperator;
import io.streambox.beam.internal.logical.RowOperator;
import io.streambox.beam.internal.logical.RowTransform;
import io.streambox.beam.internal.logical.StoredState;
import io.streambox.beam.internal.rows.Expressions;
import io.streambox.beam.internal.rows.Leaf;
import io.streambox.beam.internal.rows.Selection;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.schemas.FieldAccessDescriptor;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.SchemaCoder;
import org.apache.beam.sdk.schemas.transforms.CoGroup;
import org.apache.beam.sdk.transforms.DoFn;
import org.jspecify.annotations.Nullable;

/**
 * Recognises Beam's schema {@code CoGroup}, which its schema {@code Join} and SQL's joins expand
 * to. It has no URN, so it is known by its private DoFns and the names of its parts. If a release
 * of Beam lays those out differently, it simply runs as its expansion.
 */
final class JoinTranslator implements TransformTranslator {
  /** The engine's limit. */
  private static final int MAX_SIDES = 64;

  @Override
  public List<String> urns() {
    return List.of();
  }

  @Override
  public List<Capability> capabilities() {
    return List.of(
        Capability.builtIn(
            "`Join` and `CoGroup`",
            "Inner and outer. A broadcast join's side input must be bounded and in the global window"));
  }

  @Override
  public @Nullable List<Operator> translate(RunnerApi.PTransform transform, Translation translation)
      throws IOException {
    Components components = translation.components;
    if (transform.getOutputsCount() != 1
        || transform.getSubtransformsCount() < 2
        || components.environmentOf(transform).usesHarness()) {
      return null;
    }
    Edge output = components.onlyOutput(transform);
    RunnerApi.PTransform last = Iterables.getLast(components.partsOf(transform));
    Schema joined =
        last.getOutputsMap().containsValue(output.id())
            ? outputSchemaOf(doFnOf(last, components))
            : null;
    if (joined == null || joined.getFieldCount() < 2) {
      return null;
    }
    String name = transform.getUniqueName();
    List<Operator> expansion = translation.expansionOf(transform);
    try {
      require(holdsRows(output, joined), "its output has another coder than its schema's");
      boolean isCrossProduct = isCrossProduct(joined);
      List<Join.Side> sides = new ArrayList<>();
      List<Integer> sideInputs = new ArrayList<>();
      // Without crossProductJoin, the first field is the key.
      for (Schema.Field field : Iterables.skip(joined.getFields(), isCrossProduct ? 0 : 1)) {
        String tag = field.getName();
        if (partOf(transform, "computeSideInputView" + tag, components) != null) {
          sideInputs.add(sides.size());
        }
        boolean optional = !isCrossProduct || field.getType().getNullable();
        sides.add(sideOf(tag, optional, transform, components));
      }
      requireComparableKeys(sides);
      StoredState stored = translation.stored;
      if (!isCrossProduct) {
        require(sideInputs.isEmpty(), "it gives iterables of a side input");
        Join coGroup = new Join.CoGroup(name, sides, groupedBy(expansion, sides), output, stored);
        return List.of(RowTransform.of(coGroup, expansion));
      }
      NestOptionalSides nest =
          sides.stream().anyMatch(Join.Side::optional)
              ? NestOptionalSides.making(name, output)
              : null;
      Edge flat = nest == null ? output : nest.input();
      Join join =
          sideInputs.isEmpty()
              ? new Join.SortMerge(name, sides, groupedBy(expansion, sides), flat, stored)
              : new Join.Hash(name, sides, buildSideOf(sides, sideInputs), flat, stored);
      return List.of(
          RowTransform.of(name, nest == null ? List.of(join) : List.of(join, nest), expansion));
    } catch (NotNativeException e) {
      return List.of(RowTransform.notNative(name, e.reason(), expansion));
    }
  }

  /**
   * If the ParDo is a Select of the fields of an outer join's sides, returns a transform that reads
   * them from the engine's form of the join. Otherwise returns null.
   */
  static @Nullable Operator selectFromOuterJoin(ParDoOperator parDo, Components components)
      throws IOException {
    DoFn<?, ?> doFn = parDo.fn().compiledDoFn();
    FieldAccessDescriptor selection = doFn == null ? null : SchemaProjections.selectionOf(doFn);
    if (selection == null) {
      return null;
    }
    Schema joined = outputSchemaOf(components.doFnIn(components.producerOf(parDo.input())));
    if (joined == null
        || !isCrossProduct(joined)
        || joined.getFields().stream().noneMatch(side -> side.getType().getNullable())
        || !holdsRows(parDo.input(), joined)) {
      return null;
    }
    NestOptionalSides nest = NestOptionalSides.making(parDo.name(), parDo.input());
    List<Leaf> selected = nest.rows().select(selection);
    Edge output = Iterables.getOnlyElement(parDo.outputs());
    if (selected == null
        || !output.holdsRows(Leaf.describe(selected))
        || !haveSameTypes(selected, output.fields())) {
      return null;
    }
    // If the join runs in Java then nothing makes this Calc's input, and the ParDo is chosen.
    return RowTransform.ifInputIsNative(
        new RowOperator.Calc(
            parDo.name(), null, Expressions.columns(selected), nest.input(), output),
        List.of(parDo));
  }

  /** Returns the schema of a DoFn's output if it is the last step of a CoGroup, or else null. */
  private static @Nullable Schema outputSchemaOf(@Nullable DoFn<?, ?> doFn) {
    return doFn != null
            && doFn.getClass().getEnclosingClass() == CoGroup.class
            && PrivateFields.read(doFn, "outputSchema") instanceof Schema schema
        ? schema
        : null;
  }

  /** Returns whether a CoGroup's output has a row of each side, and not an iterable. */
  private static boolean isCrossProduct(Schema output) {
    return output.getFields().stream().allMatch(side -> side.getType().getRowSchema() != null);
  }

  private static boolean holdsRows(Edge edge, Schema schema) {
    return edge.holdsRows(Leaf.describe(Leaf.allOf(schema))) && schema.equals(edge.schema());
  }

  /** Returns the DoFn of a composite that only wraps a ParDo, as {@code ParDo.of} does. */
  private static @Nullable DoFn<?, ?> doFnOf(RunnerApi.PTransform parDo, Components components)
      throws IOException {
    return parDo.getSubtransformsCount() == 1
        ? components.doFnIn(components.partsOf(parDo).get(0))
        : null;
  }

  private static RunnerApi.@Nullable PTransform partOf(
      RunnerApi.PTransform composite, String name, Components components) {
    return components.partsOf(composite).stream()
        .filter(part -> part.getUniqueName().equals(composite.getUniqueName() + "/" + name))
        .findFirst()
        .orElse(null);
  }

  private static Join.Side sideOf(
      String tag, boolean optional, RunnerApi.PTransform join, Components components)
      throws IOException {
    RunnerApi.PTransform extractKey = partOf(join, "extractKey" + tag, components);
    DoFn<?, ?> doFn = extractKey == null ? null : doFnOf(extractKey, components);
    // val$keyFields is the compiler's field for a variable that the DoFn has captured.
    if (extractKey == null
        || doFn == null
        || !(PrivateFields.read(doFn, "val$keyFields") instanceof FieldAccessDescriptor fields)) {
      throw new NotNativeException("this release of Beam does not show its keys");
    }
    Edge input = components.onlyInput(extractKey);
    Schema schema = input.schema();
    List<Leaf> key = schema == null ? null : Selection.of(fields, schema);
    if (key == null) {
      throw new NotNativeException("its key is inside an array, a map or a nullable row");
    }
    return new Join.Side(tag, input, key, optional);
  }

  /** The engine compares keys by their bytes, and so does a GroupByKey, but not a side input. */
  private static void requireComparableKeys(List<Join.Side> sides) {
    List<Leaf> key = sides.get(0).key();
    require(
        sides.stream().allMatch(side -> haveSameTypes(side.key(), key)),
        "its keys' types differ in what may be null inside them");
    for (Leaf leaf : key) {
      try {
        SchemaCoder.coderForFieldType(leaf.type()).verifyDeterministic();
      } catch (Coder.NonDeterministicException e) {
        throw new NotNativeException("equal values of " + leaf.name() + " may have other bytes");
      }
    }
  }

  /** Compares the leaves' types, apart from whether the leaves themselves are nullable. */
  private static boolean haveSameTypes(List<Leaf> some, List<Leaf> others) {
    return some.size() == others.size()
        && IntStream.range(0, some.size())
            .allMatch(
                i ->
                    some.get(i)
                        .type()
                        .withNullable(false)
                        .typesEqual(others.get(i).type().withNullable(false)));
  }

  /** Returns the input of the expansion's GroupByKey, which decides the windows and the panes. */
  private static Edge groupedBy(List<Operator> expansion, List<Join.Side> sides) {
    List<Operator> groupings = expansion.stream().filter(GroupBy.class::isInstance).toList();
    require(groupings.size() == 1, "this release of Beam does not group it once");
    require(sides.size() <= MAX_SIDES, "it has over " + MAX_SIDES + " inputs");
    GroupBy grouping = (GroupBy) groupings.get(0);
    Edge grouped = grouping.input().withPanes(grouping.panes());
    // Beam can flatten sessions of different gaps, but a native row does not carry its own gap.
    require(
        sides.stream()
            .allMatch(
                side ->
                    Objects.equals(
                        side.input().windowing().assigner(), grouped.windowing().assigner())),
        "its inputs differ in their windows");
    return grouped;
  }

  private static int buildSideOf(List<Join.Side> sides, List<Integer> sideInputs) {
    require(sides.size() == 2, "it has a side input, and more than two inputs");
    int buildSide = sideInputs.get(0);
    Edge table = sides.get(buildSide).input();
    require(
        table.bounded() && table.windowing().isGlobal(),
        "its side input is not bounded and in the global window");
    return buildSide;
  }

  private static void require(boolean condition, String otherwise) {
    if (!condition) {
      throw new NotNativeException(otherwise);
    }
  }
}
