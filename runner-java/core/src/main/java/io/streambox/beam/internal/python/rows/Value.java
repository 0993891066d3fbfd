package io.streambox.beam.internal.python.rows;

import static io.streambox.beam.internal.proto.RowSchema.Type.BOOLEAN;
import static io.streambox.beam.internal.proto.RowSchema.Type.DOUBLE;
import static io.streambox.beam.internal.proto.RowSchema.Type.INT64;
import static io.streambox.beam.internal.proto.RowSchema.Type.STRING;

import io.streambox.beam.internal.beam.NotNativeException;
import io.streambox.beam.internal.proto.Expression;
import io.streambox.beam.internal.proto.Expression.Function;
import io.streambox.beam.internal.proto.RowSchema;
import io.streambox.beam.internal.rows.Expressions;
import io.streambox.beam.internal.rows.Leaf;
import java.util.List;
import org.apache.beam.sdk.schemas.Schema;

/**
 * An expression that stands for a Python {@code bool}, {@code int}, {@code float} or {@code str}.
 * Its type is BOOLEAN, INT64, DOUBLE or STRING, and a null stands for {@code None}.
 *
 * @param min the least that an {@code int} or a {@code bool} can be. It is 0 for other types.
 * @param max the greatest, likewise
 */
record Value(Expression expression, long min, long max) {
  /** The constant None, whose type is that of no other value. */
  static final Value NONE = of(Expressions.nullOf(RowSchema.Type.OPAQUE));

  /** A double holds every integer up to this. */
  private static final long MAX_EXACT_INTEGER = 1L << 53;

  /** Returns a value of any type but {@code int}. */
  static Value of(Expression expression) {
    return new Value(expression, 0, expression.getType() == BOOLEAN ? 1 : 0);
  }

  static Value ofInteger(long constant) {
    return new Value(Expressions.integer(INT64, constant), constant, constant);
  }

  /** Returns what Python's row coder decodes the field to. */
  static Value ofField(Leaf leaf) {
    Expression column = Expressions.column(leaf);
    return switch (leaf.type().getTypeName()) {
      case BOOLEAN, STRING -> of(column);
      case FLOAT, DOUBLE -> of(widened(column, DOUBLE));
      case INT16 -> new Value(widened(column, INT64), Short.MIN_VALUE, Short.MAX_VALUE);
      case INT32 -> new Value(widened(column, INT64), Integer.MIN_VALUE, Integer.MAX_VALUE);
      case INT64 -> new Value(column, Long.MIN_VALUE, Long.MAX_VALUE);
      default ->
          throw new NotNativeException(leaf.name() + " is not a bool, an int, a float or a str");
    };
  }

  private static Expression widened(Expression number, RowSchema.Type type) {
    return Expressions.cast(number, type, number.getNullable());
  }

  RowSchema.Type type() {
    return expression.getType();
  }

  boolean canBeNone() {
    return expression.getNullable();
  }

  boolean isNone() {
    return type() == NONE.type();
  }

  /** Python's {@code bool} is a kind of {@code int}. */
  boolean isInteger() {
    return type() == INT64 || type() == BOOLEAN;
  }

  boolean isNumber() {
    return isInteger() || type() == DOUBLE;
  }

  /** Returns whether this is an integer that converts to a double without rounding. */
  boolean isExactAsFloat() {
    return isInteger() && min > -MAX_EXACT_INTEGER && max < MAX_EXACT_INTEGER;
  }

  /** Returns whether this is a constant float that no integer is rounded to. */
  boolean isSmallConstantFloat() {
    return expression.getLiteral().hasReal()
        && Math.abs(expression.getLiteral().getReal()) < (double) MAX_EXACT_INTEGER;
  }

  Expression asInteger() {
    return widened(expression, INT64);
  }

  /** Converts a number, as {@code float} does. */
  Expression asFloat() {
    return expression.getLiteral().hasInteger()
        ? Expressions.real(DOUBLE, (double) expression.getLiteral().getInteger())
        : widened(expression, DOUBLE);
  }

  /** Returns what {@code bool} gives, which is never null. */
  Expression truth() {
    if (isNone()) {
      return Expressions.integer(BOOLEAN, 0);
    }
    Expression present = withoutNone().expression;
    return type() == BOOLEAN
        ? present
        : Expressions.call(Function.NOT_EQUAL, BOOLEAN, present, falsy());
  }

  Expression testForNone() {
    return Expressions.call(Function.IS_NULL, BOOLEAN, /* nullable= */ false, List.of(expression));
  }

  /**
   * Returns this value with zero or empty text in place of None. Unlike a cast that refuses nulls,
   * it is safe to evaluate for any row.
   */
  Value withoutNone() {
    if (!canBeNone() || isNone()) {
      return this;
    }
    Expression present =
        Expressions.call(
            Function.COALESCE, type(), /* nullable= */ false, List.of(expression, falsy()));
    return new Value(present, min, max);
  }

  private Expression falsy() {
    return switch (type()) {
      case DOUBLE -> Expressions.real(DOUBLE, 0);
      case STRING -> Expressions.text(STRING, new byte[0]);
      default -> Expressions.integer(type(), 0);
    };
  }

  /** Returns this value, for a use in which None would raise a TypeError. */
  Value requireNotNone() {
    if (canBeNone()) {
      throw new NotNativeException("an operand may be None, for which Python raises an error");
    }
    return this;
  }

  /** Returns this value, for a use in which anything but a number would raise a TypeError. */
  Value requireNumber() {
    if (!requireNotNone().isNumber()) {
      throw new NotNativeException("an operand is not a number");
    }
    return this;
  }

  /** Returns the type of a field that holds the value of such an expression. */
  static Schema.FieldType fieldTypeOf(Expression expression) {
    Schema.FieldType type =
        switch (expression.getType()) {
          case BOOLEAN -> Schema.FieldType.BOOLEAN;
          case INT64 -> Schema.FieldType.INT64;
          case DOUBLE -> Schema.FieldType.DOUBLE;
          case STRING -> Schema.FieldType.STRING;
          default -> throw new NotNativeException("a field is always None");
        };
    return type.withNullable(expression.getNullable());
  }
}
