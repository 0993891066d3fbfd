package io.streambox.beam.internal.beam;

import io.streambox.beam.internal.proto.Expression;

/** Keeps the expressions that are translated from a user's code small enough for a plan. */
public final class ExpressionLimits {
  /** Protocol Buffers parses 100 nested messages, and each level of an expression takes two. */
  private static final int MAX_DEPTH = 36;

  /** A translation repeats common parts, so a short expression can grow exponentially. */
  private static final int MAX_SIZE = 20_000;

  private ExpressionLimits() {}

  /** Throws {@link NotNativeException} if the expression is too large. */
  public static void check(Expression expression) {
    checkedSize(expression, 1);
  }

  private static int checkedSize(Expression expression, int depth) {
    int size = 1;
    for (Expression argument : expression.getCall().getArgumentsList()) {
      size += checkedSize(argument, depth + 1);
    }
    if (depth > MAX_DEPTH || size > MAX_SIZE) {
      throw new NotNativeException("an expression is too large for the engine");
    }
    return size;
  }
}
