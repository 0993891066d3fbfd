package io.streambox.beam.internal.optimize;

import static io.streambox.beam.internal.optimize.Plans.PICKLED;
import static io.streambox.beam.internal.optimize.Plans.PYTHON;
import static io.streambox.beam.internal.optimize.Plans.apply;
import static io.streambox.beam.internal.optimize.Plans.bounded;
import static io.streambox.beam.internal.optimize.Plans.function;
import static io.streambox.beam.internal.optimize.Plans.parDo;
import static io.streambox.beam.internal.optimize.Plans.snapshot;
import static io.streambox.beam.internal.optimize.Plans.stream;
import static io.streambox.beam.internal.optimize.Plans.window;
import static org.junit.Assert.assertEquals;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.ElementType;
import io.streambox.beam.internal.logical.HarnessStep;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.PythonRowTransform;
import io.streambox.beam.internal.logical.RowTransform;
import io.streambox.beam.internal.logical.StateFormat;
import io.streambox.beam.internal.logical.StoredState;
import io.streambox.beam.internal.logical.Window;
import java.util.List;
import org.apache.beam.sdk.coders.RowCoder;
import org.apache.beam.sdk.schemas.Schema;
import org.junit.Test;

/** Tests the rule that chooses between the engine and Python for Python's transforms on rows. */
public class PushDownPythonRowsTest {
  private static final ElementType ROWS =
      ElementType.ofJava(RowCoder.of(Schema.builder().addInt64Field("amount").build()));
  private static final Edge READ = bounded("read", ROWS);
  private static final Operator JAVA_READ = parDo("Read", bounded("start", ROWS), READ);

  private static final String FILTER =
      "{'kind': 'filter', 'condition': ['Gt', ['Field', 'amount'], ['Constant', 1]]}";
  private static final String SELECT =
      "{'kind': 'select', 'fields': [{'name': 'amount', 'value': ['%s', ['Field', 'amount'], ['Constant', 2]]}]}";
  private static final String SUM =
      "{'kind': 'aggregate', 'keys': [], 'aggregates': [{'function': 'sum', 'argument': ['Field', 'amount']}]}";

  private static Operator inPython(String name, Edge input, Edge output) {
    return new HarnessStep(name, /* detail= */ "", function(PYTHON), input, List.of(output));
  }

  private static Operator printing(Edge input) {
    return inPython("Print", input, bounded("printed", PICKLED));
  }

  private static PythonRowTransform transform(String name, String json, Edge input, Edge output)
      throws JsonProcessingException {
    return new PythonRowTransform(
        name,
        new ObjectMapper().readTree(json.replace('\'', '"')),
        json.equals(FILTER) ? null : function(PYTHON),
        List.of(inPython(name + "/Python", input, output)),
        input,
        List.of(output));
  }

  private static List<String> pushDown(
      StoredState stored, boolean forcesFnApi, Operator... operators) {
    return apply(new PushDownPythonRows(stored, forcesFnApi), operators).stream()
        .map(PushDownPythonRowsTest::describe)
        .toList();
  }

  private static List<String> pushDown(Operator... operators) {
    return pushDown(StoredState.NONE, /* forcesFnApi= */ false, operators);
  }

  private static String describe(Operator operator) {
    if (operator instanceof RowTransform transform && transform.whyNotNative() != null) {
      return operator.name() + ": " + transform.whyNotNative();
    }
    return operator instanceof Window window && window.inHarness()
        ? "Window/Python"
        : operator.name();
  }

  private static StoredState withNode(String step) {
    return snapshot(step, StateFormat.of(StateFormat.OPERATION, ""));
  }

  /** Returns a read in Java, a filter, a sum, and a step of Python's. */
  private static Operator[] filteredSum() throws JsonProcessingException {
    Edge kept = bounded("kept", ROWS);
    Edge total = bounded("total", PICKLED);
    return new Operator[] {
      JAVA_READ,
      transform("Filter", FILTER, READ, kept),
      transform("Sum", SUM, kept, total),
      printing(total)
    };
  }

  @Test
  public void onlyTheRowsThatPythonReadsBecomeObjects() throws Exception {
    assertEquals(
        List.of("Read", "Filter", "Sum", "Sum/ToObjects", "Print"), pushDown(filteredSum()));
  }

  @Test
  public void rowsThatPythonHasMadeStayInPython() throws Exception {
    Operator[] operators = filteredSum();
    operators[0] = inPython("Read", bounded("start", ROWS), READ);
    assertEquals(List.of("Read", "Filter/Python", "Sum/Python", "Print"), pushDown(operators));
  }

  @Test
  public void javaReadsAProjectionDirectlyOnlyIfItHasTheDeclaredTypes() throws Exception {
    Edge selected = bounded("selected", ROWS);
    Operator write = parDo("Write", selected);
    assertEquals(
        List.of("Read", "Select", "Write"),
        pushDown(JAVA_READ, transform("Select", SELECT.formatted("Mod"), READ, selected), write));
    assertEquals(
        List.of("Read", "Select", "Select/ToObjects", "Write"),
        pushDown(JAVA_READ, transform("Select", SELECT.formatted("Gt"), READ, selected), write));
  }

  @Test
  public void aProjectionOfEveryFieldStaysWithThePythonThatReadsIt() throws Exception {
    Edge selected = bounded("selected", ROWS);
    Operator select = transform("Select", SELECT.formatted("Mod"), READ, selected);
    assertEquals(
        List.of("Read", "Select/Python", "Print"), pushDown(JAVA_READ, select, printing(selected)));
  }

  @Test
  public void aProductThatMayOverflowIsLeftToPython() throws Exception {
    Operator select = transform("Select", SELECT.formatted("Mult"), READ, bounded("out", ROWS));
    assertEquals(List.of("Read", "Select: an int may exceed 64 bits"), pushDown(JAVA_READ, select));
  }

  @Test
  public void windowsAreAssignedOutsidePythonUnlessTheSnapshotHasTheirQueue() throws Exception {
    Edge windowed = stream("windowed", ROWS);
    Edge total = stream("total", PICKLED);
    Operator[] operators = {
      JAVA_READ,
      window(PYTHON, READ, windowed),
      transform("Sum", SUM, windowed, total),
      printing(total)
    };
    assertEquals(List.of("Read", "Window", "Sum", "Sum/ToObjects", "Print"), pushDown(operators));
    assertEquals(
        List.of("Read", "Window/Python", "Sum/Python", "Print"),
        pushDown(withNode("Window"), /* forcesFnApi= */ false, operators));
  }

  @Test
  public void aSnapshotOfTheExpansionKeepsIt() throws Exception {
    assertEquals(
        List.of(
            "Read", "Filter: the snapshot holds its state in Python's form", "Sum/Python", "Print"),
        pushDown(withNode("Filter/Python"), /* forcesFnApi= */ false, filteredSum()));
  }

  @Test
  public void fnApiStagesKeepTheExpansionUnlessTheSnapshotIsOfTheNativeForm() throws Exception {
    assertEquals(
        List.of("Read", "Filter/Python", "Sum/Python", "Print"),
        pushDown(StoredState.NONE, /* forcesFnApi= */ true, filteredSum()));
    assertEquals(
        pushDown(filteredSum()), pushDown(withNode("Sum"), /* forcesFnApi= */ true, filteredSum()));
  }
}
