package io.streambox.beam.internal.beam.sql;

import static io.streambox.beam.internal.rows.Expressions.call;

import io.streambox.beam.internal.beam.NotNativeException;
import io.streambox.beam.internal.proto.Expression;
import io.streambox.beam.internal.proto.Expression.Function;
import io.streambox.beam.internal.proto.RowSchema;
import io.streambox.beam.internal.rows.Expressions;
import java.util.List;
import java.util.stream.IntStream;

/** Translates SQL's CAST, and the conversions that Calcite's generated code makes unasked. */
final class Casts {
  /** The release in which {@link Double#toString} began to give the fewest digits possible. */
  private static final int JAVA_WITH_SHORTEST_DOUBLES = 19;

  /** The longest CHAR that a value is padded to. The padding is a literal in the plan. */
  private static final int MAX_PADDING = 1024;

  private Casts() {}

  static Expression cast(Rex.Call call) {
    call.require(call.operands().size() == 1);
    SqlType from = call.operandType(0);
    SqlType to = call.type();
    if (from.isDecimal() && to.isNumeric()) {
      return Decimal.of(call.operand(0)).convert(to.engineType());
    }
    Expression value = RexTranslator.first(call);
    if (to.isText()) {
      return withLength(toText(value, call), call);
    } else if (from.isNumeric() && to.isNumeric()) {
      return checked(value, to.engineType());
    } else if (from.isText() && to.isNumeric()) {
      // Calcite does not trim the text of a TINYINT.
      call.require(!to.is("TINYINT"));
      return parse(value, to.engineType());
    } else if (from.isDateOrTime() && to.isDateOrTime()) {
      return TimeFunctions.cast(value, call);
    }
    call.require(from.is(to.name()) && to.engineType() != RowSchema.Type.OPAQUE);
    return value;
  }

  /** Translates the operator with which Calcite reads an interval as a number. */
  static Expression reinterpret(Rex.Call call) {
    call.require(call.operandType(0).isInterval() && call.type().isInteger());
    return toResultOf(call, RexTranslator.first(call));
  }

  /** Converts an operand to the type that it has in common with others. */
  static Expression convert(Rex operand, SqlType to) {
    SqlType from = operand.type();
    RowSchema.Type type = to.engineType();
    if (operand instanceof Rex.Literal literal && literal.value() == null) {
      return Expressions.nullOf(type);
    } else if (from.isDecimal() && to.isFloatingPoint()) {
      return Decimal.of(operand).convert(type);
    }
    Expression value = RexTranslator.translate(operand);
    boolean widens =
        to.isFloatingPoint()
            ? from.isNumeric()
            : from.isInteger()
                && to.isInteger()
                && Calls.bitsOf(value.getType()) <= Calls.bitsOf(type);
    if (!widens && value.getType() != type) {
      throw new NotNativeException(
          "the engine cannot convert %s to %s".formatted(from.name(), to.name()));
    }
    return Calls.cast(value, type);
  }

  /**
   * Converts the number that Java has computed to the call's type. Calcite checks that it fits only
   * if the result cannot be null, so a nullable TINYINT wraps around where another one fails.
   */
  static Expression toResultOf(Rex.Call call, Expression number) {
    RowSchema.Type type = call.type().engineType();
    return call.type().nullable() ? Calls.cast(number, type) : checked(number, type);
  }

  /** Converts a number, and fails if the result is an integer that it does not fit in. */
  static Expression checked(Expression number, RowSchema.Type type) {
    if (Calls.isFloatingPoint(type)) {
      return Calls.cast(number, type);
    } else if (!Calls.isFloatingPoint(number.getType())) {
      return Calls.bitsOf(number.getType()) <= Calls.bitsOf(type)
          ? Calls.cast(number, type)
          : call(Function.CHECKED_CAST, type, number);
    } else if (type != RowSchema.Type.INT64) {
      return call(Function.CHECKED_CAST, type, number);
    }
    boolean isShortest = Runtime.version().feature() >= JAVA_WITH_SHORTEST_DOUBLES;
    return call(
        Function.PRINTED_INTEGER,
        type,
        Calls.cast(number, RowSchema.Type.DOUBLE),
        Calls.bool(isShortest));
  }

  private static Expression parse(Expression text, RowSchema.Type type) {
    if (Calls.isFloatingPoint(type)) {
      return call(Function.PARSE_REAL, type, text);
    }
    // Java takes the decimal digits of any script.
    int[] zeros =
        IntStream.range(0, Character.MAX_VALUE).filter(c -> Character.digit(c, 10) == 0).toArray();
    return call(
        Function.PARSE_INTEGER, type, text, Calls.string(new String(zeros, 0, zeros.length)));
  }

  private static Expression toText(Expression value, Rex.Call call) {
    SqlType from = call.operandType(0);
    if (from.isText()) {
      return value;
    } else if (from.is("BOOLEAN")) {
      return Calls.nullIfNull(
          value, Calls.choose(List.of(value, Calls.string("TRUE"), Calls.string("FALSE"))));
    }
    call.require(from.isInteger() || from.is("DATE") || from.is("TIMESTAMP"));
    return call(
        from.isInteger() ? Function.FORMAT_INTEGER : Function.FORMAT_TIME,
        RowSchema.Type.STRING,
        value);
  }

  /** Cuts or pads text to the length of the cast's type, where Calcite does. */
  private static Expression withLength(Expression text, Rex.Call call) {
    SqlType from = call.operandType(0);
    int length = call.type().precision();
    boolean isLonger = !from.isText() || from.precision() < 0 || from.precision() > length;
    boolean pads = call.type().is("CHAR") && (!from.is("CHAR") || from.precision() < length);
    if (length < 0 || !(isLonger || pads)) {
      return text;
    } else if (pads) {
      call.require(length <= MAX_PADDING);
      text = call(Function.CONCAT, RowSchema.Type.STRING, text, Calls.string(" ".repeat(length)));
    }
    return call(
        Function.SUBSTRING, RowSchema.Type.STRING, text, Calls.int64(1), Calls.int64(length));
  }
}
