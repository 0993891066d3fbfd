package io.streambox.beam.internal.optimize;

import static io.streambox.beam.internal.optimize.Plans.LONG_PAIRS;
import static io.streambox.beam.internal.optimize.Plans.PICKLED;
import static io.streambox.beam.internal.optimize.Plans.PYTHON;
import static io.streambox.beam.internal.optimize.Plans.apply;
import static io.streambox.beam.internal.optimize.Plans.bounded;
import static io.streambox.beam.internal.optimize.Plans.combine;
import static io.streambox.beam.internal.optimize.Plans.group;
import static io.streambox.beam.internal.optimize.Plans.kinds;
import static io.streambox.beam.internal.optimize.Plans.parDo;
import static io.streambox.beam.internal.optimize.Plans.stream;
import static io.streambox.beam.internal.optimize.Plans.window;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.ElementType;
import io.streambox.beam.internal.logical.Environment;
import io.streambox.beam.internal.logical.GroupBy;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.ParDoOperator;
import io.streambox.beam.internal.logical.Recode;
import io.streambox.beam.internal.logical.Union;
import io.streambox.beam.internal.logical.Window;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.junit.Test;

/**
 * Tests the rules for pipelines that have another SDK's code. To <i>recode</i> is to pass elements
 * on with another coder.
 */
public class OtherSdkRulesTest {
  /**
   * Applies the rule to a window assignment that {@code consumer} reads, and returns whether a
   * harness still assigns the windows.
   */
  private static boolean assignsInHarness(
      Rule rule, Environment environment, ElementType type, Function<Edge, Operator> consumer) {
    Edge windowed = stream("windowed", type);
    return ((Window)
            apply(
                    rule,
                    window(environment, bounded("input", type), windowed),
                    consumer.apply(windowed))
                .get(0))
        .inHarness();
  }

  @Test
  public void theRunnerAssignsPythonsWindowsOnlyForElementsThatAreSureToBeEncoded() {
    Rule rule = new AssignPythonWindowsInRunner(/* forcesFnApi= */ false);
    ElementType objects = ElementType.kv(ElementType.VARINT, PICKLED);
    Function<Edge, Operator> userCombine = edge -> combine(edge, PYTHON, /* builtIn= */ null);
    assertFalse(assignsInHarness(rule, PYTHON, objects, Plans::group));
    assertFalse(assignsInHarness(rule, PYTHON, LONG_PAIRS, userCombine));
    assertTrue(assignsInHarness(rule, PYTHON, objects, userCombine));
    assertTrue(assignsInHarness(rule, PYTHON, objects, edge -> parDo("Map", edge)));
    assertTrue(
        assignsInHarness(
            rule,
            new Environment("go", /* usesHarness= */ true, /* isPython= */ false, Set.of()),
            objects,
            Plans::group));
    assertTrue(
        assignsInHarness(
            new AssignPythonWindowsInRunner(/* forcesFnApi= */ true),
            PYTHON,
            objects,
            Plans::group));
  }

  @Test
  public void aCompiledStageAssignsTheWindowsOfItsCombine() {
    Rule rule = new AssignPythonWindowsInRunner(/* forcesFnApi= */ false);
    Environment python = Plans.COMPILED_PYTHON;
    assertTrue(
        assignsInHarness(
            rule, python, LONG_PAIRS, edge -> combine(edge, python, /* builtIn= */ null)));
    assertFalse(assignsInHarness(rule, python, LONG_PAIRS, Plans::group));
  }

  @Test
  public void onlyTheFlattenInputsWithAnotherCoderAreRecoded() {
    Edge same = bounded("same", PICKLED);
    Edge other = bounded("other", ElementType.VARINT);
    List<Operator> operators =
        apply(
            new RecodeForeignElements(),
            new Union("Flatten", /* detail= */ "", List.of(same, other), bounded("out", PICKLED)));
    Recode recode = (Recode) operators.get(0);
    assertEquals(other, recode.input());
    assertEquals(PICKLED, recode.output().type());
    assertEquals(List.of(same, recode.output()), operators.get(1).inputs());

    Union ofJava =
        new Union("Flatten", /* detail= */ "", List.of(other), bounded("out", ElementType.DOUBLE));
    assertEquals(List.of(ofJava), apply(new RecodeForeignElements(), ofJava));
  }

  @Test
  public void groupsAreRecodedIfTheOutputHasAForeignCoderOfItsOwn() {
    GroupBy usual = group(bounded("pairs", ElementType.kv(PICKLED, PICKLED)));
    assertEquals(List.of(usual), apply(new RecodeForeignElements(), usual));
    Edge pickled = bounded("out", PICKLED);
    List<Operator> operators =
        apply(
            new RecodeForeignElements(),
            new GroupBy("Group", usual.panes(), usual.input(), pickled));
    assertEquals(List.of("GroupBy", "Recode"), kinds(operators));
    assertEquals(usual.output().type(), operators.get(0).outputs().get(0).type());
    assertEquals(List.of(pickled), operators.get(1).outputs());
  }

  /**
   * Returns what ProtectPythonFileWrites makes each ParDo need, in a plan of ParDos with these
   * names.
   */
  private static List<Set<ParDoOperator.Need>> needs(boolean takesCheckpoints, String... names) {
    Operator[] parDos =
        Arrays.stream(names)
            .map(name -> parDo(name, bounded("files", PICKLED)))
            .toArray(Operator[]::new);
    return apply(new ProtectPythonFileWrites(takesCheckpoints), parDos).stream()
        .map(parDo -> ((ParDoOperator) parDo).needs())
        .toList();
  }

  @Test
  public void pythonsBatchWriteNeedsStableInputAndItsStreamWriteNeedsAlignedSnapshots() {
    String finalize = "Write/WriteImpl/FinalizeWrite";
    assertEquals(
        List.of(Set.of(ParDoOperator.Need.STABLE_INPUT_AND_SIDE_INPUTS)),
        needs(/* takesCheckpoints= */ true, finalize));
    assertEquals(List.of(Set.of()), needs(/* takesCheckpoints= */ false, finalize));
    assertEquals(
        List.of(Set.of(ParDoOperator.Need.ALIGNED_SNAPSHOTS), Set.of()),
        needs(/* takesCheckpoints= */ true, "Write/WriteImpl/WriteWindowedBundles", finalize));
  }
}
