package io.streambox.beam.internal.optimize;

import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import io.streambox.beam.internal.beam.NotNativeException;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.HarnessStep;
import io.streambox.beam.internal.logical.LogicalPlan;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.ParDoOperator;
import io.streambox.beam.internal.logical.PythonRowTransform;
import io.streambox.beam.internal.logical.Recode;
import io.streambox.beam.internal.logical.RowAggregate;
import io.streambox.beam.internal.logical.RowOperator;
import io.streambox.beam.internal.logical.RowTransform;
import io.streambox.beam.internal.logical.Scan;
import io.streambox.beam.internal.logical.SdkFunction;
import io.streambox.beam.internal.logical.StoredState;
import io.streambox.beam.internal.logical.Window;
import io.streambox.beam.internal.python.rows.PythonRows;
import io.streambox.beam.internal.rows.Expressions;
import io.streambox.beam.internal.rows.Leaf;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Chooses, for each of Python's transforms on rows, between the engine and its expansion.
 *
 * <p>The engine takes only rows that have not yet reached Python, such as those of SQL or of a read
 * in Java. Encoding a row costs Python more than a compiled filter, projection or pre-combine does.
 * Python does not enforce a schema either, so encoding its rows could change them, or fail.
 *
 * @param forcesFnApi whether {@code --streamboxStages=fnapi} is set. That keeps every expansion,
 *     unless the snapshot has a native form's state.
 */
record PushDownPythonRows(StoredState stored, boolean forcesFnApi) implements Rule {
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    if (forcesFnApi && plan.operatorsOf(PythonRowTransform.class).noneMatch(stored::hasNodeOf)) {
      return plan.replace(PythonRowTransform.class, PythonRowTransform::expansion);
    }
    Rewriting rewriting = new Rewriting(plan);
    return rewriting.withoutUnread(plan.replace(Operator.class, rewriting::rewrite));
  }

  /** One pass over a plan's operators, in order. */
  private final class Rewriting {
    private final LogicalPlan original;

    /** The rows that stand for each edge that need not pass through Python, by the edge's id. */
    private final Map<String, PythonRows> outsidePython = new HashMap<>();

    /** The operators that are kept only if their outputs turn out to be read. */
    private final Set<Operator> optional = Sets.newIdentityHashSet();

    Rewriting(LogicalPlan original) {
      this.original = original;
    }

    List<? extends Operator> rewrite(Operator operator) {
      if (operator instanceof PythonRowTransform transform) {
        return pushDown(transform);
      } else if (operator instanceof Window window) {
        return passThrough(window);
      } else if (runsOutsidePython(operator)) {
        operator.outputs().stream()
            .filter(edge -> edge.schema() != null && edge.holdsRows(Leaf.describe(edge.fields())))
            .forEach(edge -> outsidePython.put(edge.id(), PythonRows.of(edge)));
      }
      return List.of(operator);
    }

    private List<Operator> pushDown(PythonRowTransform transform) {
      PythonRows input = outsidePython.get(transform.input().id());
      if (input == null) {
        return transform.expansion();
      }
      PythonRows.Applied applied;
      try {
        applied = input.apply(transform, isReadByPython(transform.output()));
      } catch (NotNativeException e) {
        return keptInPython(transform, e.reason());
      }
      if (savesPythonNothing(applied.operator(), transform.output())) {
        return transform.expansion();
      } else if (transform.expansion().stream().anyMatch(stored::hasNodeOf)) {
        return keptInPython(transform, "the snapshot holds its state in Python's form");
      }
      Operator pushed = RowTransform.of(applied.operator(), List.of());
      PythonRows rows = applied.output();
      Edge declared = transform.output();
      // An aggregate's columns are not the fields of its result, which Python has yet to compute.
      if (!(applied.operator() instanceof RowAggregate)) {
        outsidePython.put(declared.id(), rows);
      }
      if (rows.edge().id().equals(declared.id())) {
        return List.of(pushed);
      }
      String name = transform.name() + "/ToObjects";
      SdkFunction toObjects = rows.toObjects();
      Operator toPython =
          toObjects == null
              ? new Recode(name, rows.edge(), declared)
              : new HarnessStep(name, /* detail= */ "", toObjects, rows.edge(), List.of(declared));
      optional.add(toPython);
      return List.of(pushed, toPython);
    }

    /**
     * Returns whether the operator passes every row and field straight on to Python. Python decodes
     * a computed field no faster than it computes one.
     */
    private boolean savesPythonNothing(RowOperator operator, Edge declared) {
      return operator instanceof RowOperator.Calc calc
          && calc.condition() == null
          && Expressions.columnsIn(calc.projections()).size() == calc.input().fields().size()
          && original.consumersOf(declared).stream()
              .noneMatch(
                  reader ->
                      runsOutsidePython(reader)
                          || reader instanceof PythonRowTransform
                          || reader instanceof Window);
    }

    /** Assigns standard windows outside Python as well, for the transforms that follow. */
    private List<Operator> passThrough(Window window) {
      PythonRows input = outsidePython.get(window.input().id());
      if (input == null
          || window.output().windowing().assigner() == null
          || stored.hasNodeOf(window)
          || original.consumersOf(window.output()).stream()
              .noneMatch(PythonRowTransform.class::isInstance)) {
        return List.of(window);
      }
      PythonRows output = input.inWindowsOf(window.output());
      outsidePython.put(window.output().id(), output);
      Window copy =
          new Window(
              window.name(),
              window.fn(),
              window.portableFn(),
              /* inHarness= */ false,
              input.edge(),
              output.edge());
      optional.addAll(List.of(window, copy));
      return List.of(window, copy);
    }

    private boolean isReadByPython(Edge edge) {
      return original.isSideInput(edge)
          || !original.consumersOf(edge).stream().allMatch(PushDownPythonRows::runsOutsidePython);
    }

    LogicalPlan withoutUnread(LogicalPlan plan) {
      Set<String> read = new HashSet<>();
      List<Operator> kept = new ArrayList<>();
      for (Operator operator : Lists.reverse(plan.operators())) {
        if (!optional.contains(operator)
            || operator.outputs().stream()
                .anyMatch(edge -> read.contains(edge.id()) || plan.isSideInput(edge))) {
          kept.add(operator);
          operator.inputs().forEach(edge -> read.add(edge.id()));
        }
      }
      return new LogicalPlan(Lists.reverse(kept), plan.properties(), plan.fallbacks());
    }
  }

  private static List<Operator> keptInPython(PythonRowTransform transform, String reason) {
    return List.of(RowTransform.notNative(transform.name(), reason, transform.expansion()));
  }

  /** A Flatten or a Reshuffle does not count, since it may be fused with steps of Python's. */
  private static boolean runsOutsidePython(Operator operator) {
    return operator instanceof ParDoOperator parDo
        ? !parDo.fn().environment().isPython()
        : operator instanceof RowTransform
            || operator instanceof RowOperator
            || operator instanceof Scan;
  }
}
