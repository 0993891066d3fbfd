package io.streambox.beam.internal.python.rows;

import static io.streambox.beam.internal.proto.RowSchema.Type.BOOLEAN;
import static io.streambox.beam.internal.proto.RowSchema.Type.DOUBLE;
import static io.streambox.beam.internal.proto.RowSchema.Type.STRING;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Iterables;
import com.google.common.collect.Sets;
import io.streambox.beam.internal.beam.NotNativeException;
import io.streambox.beam.internal.proto.Expression;
import io.streambox.beam.internal.proto.Expression.Function;
import io.streambox.beam.internal.proto.RowSchema;
import io.streambox.beam.internal.rows.Expressions;
import io.streambox.beam.internal.rows.Leaf;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.beam.sdk.schemas.Schema;
import org.jspecify.annotations.Nullable;

/**
 * The fields that an expression can read, and the translation of expressions over them.
 *
 * <p>An expression is a JSON array of an operator and its operands, such as {@code ["Gt", ["Field",
 * "amount"], ["Constant", 10]]}. Most operators have the names of Python's {@code ast} classes.
 *
 * @param notNone the nullable fields that a condition has shown not to be None here
 */
record Scope(Schema schema, Set<String> notNone) {
  /** Returns the field's name if the expression only reads a field, and otherwise null. */
  static @Nullable String fieldReadBy(JsonNode node) {
    return operatorOf(node).equals("Field") ? node.get(1).asText() : null;
  }

  private static String operatorOf(JsonNode node) {
    return node.get(0).asText();
  }

  private static Iterable<JsonNode> operandsOf(JsonNode node) {
    return Iterables.skip(node, 1);
  }

  Schema.Field field(String name) {
    if (!schema.hasField(name)) {
      throw new NotNativeException("its input has no field " + name);
    }
    return schema.getField(name);
  }

  /** Returns the leaves of a field, which has several if it is a nested row. */
  List<Leaf> leavesOf(String name) {
    int index = schema.indexOf(field(name).getName());
    return Leaf.allOf(schema).stream().filter(leaf -> leaf.path().get(0) == index).toList();
  }

  Value value(JsonNode node) {
    return switch (operatorOf(node)) {
      case "Field" -> read(node.get(1).asText());
      case "Constant" -> constant(node.get(1));
      case "USub" -> Arithmetic.negate(value(node.get(1)));
      case "Add" -> Arithmetic.add(value(node.get(1)), value(node.get(2)));
      case "Sub" -> Arithmetic.subtract(value(node.get(1)), value(node.get(2)));
      case "Mult" -> Arithmetic.multiply(value(node.get(1)), value(node.get(2)));
      case "Div" -> Arithmetic.divide(value(node.get(1)), value(node.get(2)));
      case "FloorDiv" -> Arithmetic.floorDivide(value(node.get(1)), value(node.get(2)));
      case "Mod" -> Arithmetic.modulo(value(node.get(1)), value(node.get(2)));
      case "Eq" -> Value.of(Comparisons.equal(value(node.get(1)), value(node.get(2))));
      case "Lt" -> order(Function.LESS, node);
      case "LtE" -> order(Function.AT_MOST, node);
      case "Gt" -> order(Function.GREATER, node);
      case "GtE" -> order(Function.AT_LEAST, node);
      case "Not" -> Value.of(Expressions.call(Function.NOT, BOOLEAN, truth(node.get(1))));
      case "Bool" -> Value.of(truth(node.get(1)));
      case "And", "Or" -> decidingOperand(node, 1);
      case "IfExp" ->
          choose(
              truth(node.get(1)),
              assuming(node.get(1), true).value(node.get(2)),
              assuming(node.get(1), false).value(node.get(3)));
      default -> throw new NotNativeException("the engine has no operator " + operatorOf(node));
    };
  }

  /** Returns what {@code bool} gives. The operands of And and Or may then differ in type. */
  Expression truth(JsonNode node) {
    boolean isAnd = operatorOf(node).equals("And");
    if (!isAnd && !operatorOf(node).equals("Or")) {
      return value(node).truth();
    }
    List<Expression> operands = new ArrayList<>();
    Scope scope = this;
    for (JsonNode operand : operandsOf(node)) {
      operands.add(scope.truth(operand));
      scope = scope.assuming(operand, isAnd);
    }
    return Expressions.call(
        isAnd ? Function.AND : Function.OR, BOOLEAN, /* nullable= */ false, operands);
  }

  /** Returns the scope of what is evaluated only if the condition has had this outcome. */
  Scope assuming(JsonNode condition, boolean outcome) {
    return switch (operatorOf(condition)) {
      case "Field" -> outcome ? withNotNone(condition) : this;
      case "Bool" -> assuming(condition.get(1), outcome);
      case "Not" -> assuming(condition.get(1), !outcome);
      case "Eq" -> !outcome && isNone(condition.get(2)) ? withNotNone(condition.get(1)) : this;
      case "And" -> outcome ? assumingEachOperand(condition, true) : this;
      case "Or" -> outcome ? this : assumingEachOperand(condition, false);
      default -> this;
    };
  }

  private Scope assumingEachOperand(JsonNode node, boolean outcome) {
    Scope scope = this;
    for (JsonNode operand : operandsOf(node)) {
      scope = scope.assuming(operand, outcome);
    }
    return scope;
  }

  private Scope withNotNone(JsonNode node) {
    String field = fieldReadBy(node);
    return field == null ? this : new Scope(schema, Set.copyOf(Sets.union(notNone, Set.of(field))));
  }

  private static boolean isNone(JsonNode node) {
    return operatorOf(node).equals("Constant") && node.get(1).isNull();
  }

  private Value read(String name) {
    if (field(name).getType().getTypeName().isCompositeType()) {
      throw new NotNativeException(name + " is a nested row");
    }
    Value value = Value.ofField(Iterables.getOnlyElement(leavesOf(name)));
    return notNone.contains(name) ? value.withoutNone() : value;
  }

  private static Value constant(JsonNode constant) {
    if (constant.isNull()) {
      return Value.NONE;
    } else if (constant.isBoolean()) {
      return Value.of(Expressions.integer(BOOLEAN, constant.booleanValue() ? 1 : 0));
    } else if (constant.isTextual()) {
      return Value.of(Expressions.text(STRING, constant.textValue().getBytes(UTF_8)));
    } else if (constant.isFloatingPointNumber()) {
      return Value.of(Expressions.real(DOUBLE, constant.doubleValue()));
    } else if (!constant.canConvertToLong()) {
      throw new NotNativeException("a constant exceeds 64 bits");
    }
    return Value.ofInteger(constant.longValue());
  }

  private Value order(Function function, JsonNode node) {
    return Value.of(Comparisons.order(function, value(node.get(1)), value(node.get(2))));
  }

  /** Returns the first operand of an And or an Or, from {@code index} on, that decides it. */
  private Value decidingOperand(JsonNode node, int index) {
    Value operand = value(node.get(index));
    if (index == node.size() - 1) {
      return operand;
    }
    boolean isAnd = operatorOf(node).equals("And");
    Value rest = assuming(node.get(index), isAnd).decidingOperand(node, index + 1);
    return isAnd
        ? choose(operand.truth(), rest, operand)
        : choose(operand.truth(), operand.withoutNone(), rest);
  }

  private static Value choose(Expression condition, Value then, Value otherwise) {
    RowSchema.Type type = then.isNone() ? otherwise.type() : then.type();
    if (type != otherwise.type() && !otherwise.isNone()) {
      throw new NotNativeException("the type of a value depends on the row");
    } else if (type == Value.NONE.type()) {
      return Value.NONE;
    }
    Expression chosen =
        Expressions.call(
            Function.CASE,
            type,
            condition,
            then.isNone() ? Expressions.nullOf(type) : then.expression(),
            otherwise.isNone() ? Expressions.nullOf(type) : otherwise.expression());
    return new Value(
        chosen, Math.min(then.min(), otherwise.min()), Math.max(then.max(), otherwise.max()));
  }
}
