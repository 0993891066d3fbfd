package io.streambox.beam.internal.beam.sql;

import static io.streambox.beam.internal.rows.Expressions.call;

import io.streambox.beam.internal.proto.Expression;
import io.streambox.beam.internal.proto.Expression.Function;
import io.streambox.beam.internal.proto.RowSchema;
import io.streambox.beam.internal.rows.Expressions;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Translates SQL's tests for null, and those that Calcite's generated code makes before it calls a
 * function. They decide which rows a function is computed for, and so which can make it fail.
 */
final class NullTests {
  /** The operators that may give null, and yet may give a value although an operand is null. */
  private static final Set<String> NOT_STRICT = Set.of("AND", "OR", "CASE");

  private NullTests() {}

  /**
   * Translates IS NULL or IS NOT NULL. Calcite's code tests the operands of a strict function and
   * not its result, so {@code CAST(text AS INT) IS NULL} fails for no text.
   */
  static Expression translate(Rex.Call call) {
    // This throws for a function that the engine lacks, which might not be strict.
    RexTranslator.first(call);
    Function test = call.operator().equals("IS NULL") ? Function.IS_NULL : Function.IS_NOT_NULL;
    return testAll(test, sourcesOfNulls(call.operand(0)));
  }

  /**
   * Keeps an operand of a strict function from failing for a row in which another operand is null.
   * The engine evaluates every operand, whereas Calcite inlines one that cannot be null after its
   * tests for nulls.
   */
  static Expression skippingNulls(Rex.Call call, Expression result) {
    boolean hasInlinedCall =
        call.operands().stream()
            .anyMatch(operand -> operand instanceof Rex.Call && !operand.type().nullable());
    if (!result.getNullable() || !hasInlinedCall || !Calls.hasCall(result, NullTests::mayFail)) {
      return result;
    }
    Expression hasValues =
        testAll(Function.IS_NOT_NULL, call.operands().stream().flatMap(NullTests::sourcesOfNulls));
    return Calls.choose(List.of(hasValues, result, Expressions.nullOf(result.getType())));
  }

  /** Returns the parts of an expression that make it null if any of them is. */
  private static Stream<Expression> sourcesOfNulls(Rex rex) {
    if (rex instanceof Rex.Literal literal && literal.value() != null) {
      return Stream.empty();
    } else if (rex instanceof Rex.Call call && !call.type().nullable()) {
      return Stream.empty();
    } else if (rex instanceof Rex.Call call && !NOT_STRICT.contains(call.operator())) {
      return call.operands().stream().flatMap(NullTests::sourcesOfNulls);
    }
    return Stream.of(RexTranslator.translate(rex)).filter(Expression::getNullable);
  }

  /** Returns whether any of the values is null, or with IS_NOT_NULL whether none is. */
  private static Expression testAll(Function test, Stream<Expression> values) {
    List<Expression> tests =
        values
            .distinct()
            .map(value -> call(test, RowSchema.Type.BOOLEAN, /* nullable= */ false, List.of(value)))
            .toList();
    return tests.isEmpty()
        ? Calls.bool(test == Function.IS_NOT_NULL)
        : Calls.connect(test == Function.IS_NULL ? Function.OR : Function.AND, tests);
  }

  /** Returns whether the engine's function may fail for some values of these arguments. */
  private static boolean mayFail(Expression.Call call) {
    return switch (call.getFunction()) {
      case DIVIDE, REMAINDER ->
          !Calls.isFloatingPoint(call.getArguments(1).getType())
              && !isPositiveLiteral(call.getArguments(1));
      case SUBSTRING -> !isPositiveLiteral(call.getArguments(2));
      case CHECKED_CAST,
          ROUND,
          TRUNCATE,
          PRINTED_INTEGER,
          LINEAR_DECIMAL,
          PARSE_INTEGER,
          PARSE_REAL ->
          true;
      default -> false;
    };
  }

  private static boolean isPositiveLiteral(Expression value) {
    return value.getLiteral().getInteger() > 0;
  }
}
