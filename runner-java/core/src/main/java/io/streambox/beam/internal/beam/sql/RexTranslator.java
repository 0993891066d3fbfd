package io.streambox.beam.internal.beam.sql;

import com.google.common.collect.Iterables;
import io.streambox.beam.internal.beam.ExpressionLimits;
import io.streambox.beam.internal.beam.NotNativeException;
import io.streambox.beam.internal.codec.PackedFields;
import io.streambox.beam.internal.proto.Expression;
import io.streambox.beam.internal.proto.Expression.Function;
import io.streambox.beam.internal.proto.RowSchema;
import io.streambox.beam.internal.rows.Expressions;
import io.streambox.beam.internal.rows.Leaf;
import java.util.ArrayList;
import java.util.List;

/**
 * Translates Calcite's expressions into the engine's.
 *
 * <p>Beam runs the Java that Calcite generates, so that code, and not the SQL standard, defines
 * what an expression means. A result has its SQL type's {@link SqlType#engineType}. Anything that
 * the engine cannot compute exactly as that Java does throws {@link NotNativeException}.
 */
final class RexTranslator {
  private RexTranslator() {}

  static Expression translate(Rex rex) {
    if (rex instanceof Rex.Field field) {
      return column(field);
    } else if (rex instanceof Rex.Literal literal) {
      return literal(literal);
    }
    Rex.Call call = (Rex.Call) rex;
    Expression result = function(call);
    // Where Calcite has concluded that a primitive cannot be null, its code gives zero for a null.
    if (result.getNullable() && !call.type().nullable() && isPrimitive(result.getType())) {
      result = Calls.coalesce(result, Calls.cast(Calls.int64(0), result.getType()));
    }
    ExpressionLimits.check(result);
    return result;
  }

  private static Expression function(Rex.Call call) {
    return switch (call.operator()) {
      case "AND" -> Comparisons.connect(Function.AND, operandsOf(call));
      case "OR" -> Comparisons.connect(Function.OR, operandsOf(call));
      case "NOT" -> Calls.not(first(call));
      case "IS NULL", "IS NOT NULL" -> NullTests.translate(call);
      case "IS TRUE" -> Calls.coalesce(first(call), Calls.bool(false));
      case "IS NOT FALSE" -> Calls.coalesce(first(call), Calls.bool(true));
      case "IS FALSE" -> Calls.not(Calls.coalesce(first(call), Calls.bool(true)));
      case "IS NOT TRUE" -> Calls.not(Calls.coalesce(first(call), Calls.bool(false)));
      case "CASE" -> caseWhen(call);
      default -> NullTests.skippingNulls(call, strictFunction(call));
    };
  }

  /** Translates a function that gives null if any of its operands is null. */
  private static Expression strictFunction(Rex.Call call) {
    if (call.type().isDecimal()) {
      return Decimal.of(call).encoded();
    }
    return switch (call.operator()) {
      case "=" -> Comparisons.compare(Function.EQUAL, call);
      case "<>" -> Comparisons.compare(Function.NOT_EQUAL, call);
      case "<" -> Comparisons.compare(Function.LESS, call);
      case "<=" -> Comparisons.compare(Function.AT_MOST, call);
      case ">" -> Comparisons.compare(Function.GREATER, call);
      case ">=" -> Comparisons.compare(Function.AT_LEAST, call);
      case "CAST" -> Casts.cast(call);
      case "Reinterpret" -> Casts.reinterpret(call);
      case "+" -> plusOrMinus(Function.ADD, call);
      case "-" -> plusOrMinus(Function.SUBTRACT, call);
      case "*" -> NumericFunctions.binary(Function.MULTIPLY, call);
      case "/", "/INT" -> NumericFunctions.binary(Function.DIVIDE, call);
      case "MOD" -> NumericFunctions.mod(call);
      case "ABS" -> NumericFunctions.unary(Function.ABS, call);
      case "SIGN" -> NumericFunctions.unary(Function.SIGN, call);
      case "FLOOR" -> floorOrCeil(Function.FLOOR, call);
      case "CEIL" -> floorOrCeil(Function.CEIL, call);
      case "ROUND" -> NumericFunctions.round(Function.ROUND, call);
      case "TRUNCATE" -> NumericFunctions.round(Function.TRUNCATE, call);
      case "POWER" -> NumericFunctions.power(call);
      case "EXP", "LN", "LOG10", "SIN", "COS", "TAN", "COT", "ASIN", "ACOS", "ATAN", "ATAN2" ->
          throw NumericFunctions.inexact(call);
      case "EXTRACT" -> TimeFunctions.extract(call);
      case "||" -> TextFunctions.concat(call);
      case "CHAR_LENGTH", "CHARACTER_LENGTH" -> TextFunctions.length(call);
      case "SUBSTRING" -> TextFunctions.substring(call);
      case "POSITION" -> TextFunctions.position(call);
      case "REPLACE" -> TextFunctions.replace(call);
      case "TRIM" -> TextFunctions.trim(call);
      case "UPPER" -> TextFunctions.upper(call);
      case "LOWER" -> TextFunctions.lower(call);
      case "LIKE" -> TextFunctions.like(call);
      default -> throw call.unsupported();
    };
  }

  private static Expression plusOrMinus(Function operator, Rex.Call call) {
    if (call.operands().size() == 1) {
      return operator == Function.ADD ? first(call) : NumericFunctions.negate(call);
    }
    return call.operandType(0).isDateOrTime()
        ? TimeFunctions.plusOrMinus(operator, call)
        : NumericFunctions.binary(operator, call);
  }

  private static Expression floorOrCeil(Function direction, Rex.Call call) {
    return call.operands().size() == 1
        ? NumericFunctions.floorOrCeil(direction, call)
        : TimeFunctions.floorOrCeil(direction, call);
  }

  private static Expression caseWhen(Rex.Call call) {
    // Arrays, maps and rows of one SQL type may still differ in their encodings.
    call.require(call.type().engineType() != RowSchema.Type.OPAQUE || call.type().isDecimal());
    List<Expression> operands = new ArrayList<>();
    for (Rex operand : call.operands()) {
      boolean isCondition =
          operands.size() % 2 == 0 && operands.size() < call.operands().size() - 1;
      operands.add(isCondition ? translate(operand) : Casts.convert(operand, call.type()));
    }
    return Calls.choose(operands);
  }

  private static Expression column(Rex.Field field) {
    if (PackedFields.isInlined(field.beamType())) {
      throw new NotNativeException("the engine cannot compute with a whole row");
    }
    Leaf leaf = Iterables.getOnlyElement(field.leaves());
    Expression column = Expressions.column(leaf);
    if (column.getType() == RowSchema.Type.TIME && field.type().is("TIME")) {
      return TimeFunctions.millisOfDay(column);
    } else if (column.getType() != field.type().engineType()) {
      throw new NotNativeException("the engine cannot read the type of the field " + leaf.name());
    }
    return column;
  }

  private static Expression literal(Rex.Literal literal) {
    RowSchema.Type type = literal.type().engineType();
    Object value = literal.value();
    if (value == null) {
      return Expressions.nullOf(type);
    } else if (value instanceof Long number) {
      return Expressions.integer(type, number);
    } else if (value instanceof Double number) {
      return Expressions.real(type, number);
    } else if (value instanceof Boolean truth) {
      return Calls.bool(truth);
    }
    return value instanceof String text ? Calls.string(text) : Decimal.of(literal).encoded();
  }

  private static boolean isPrimitive(RowSchema.Type type) {
    return type != RowSchema.Type.STRING
        && type != RowSchema.Type.BYTES
        && type != RowSchema.Type.OPAQUE;
  }

  static Expression first(Rex.Call call) {
    return translate(call.operand(0));
  }

  static List<Expression> operandsOf(Rex.Call call) {
    return call.operands().stream().map(RexTranslator::translate).toList();
  }
}
