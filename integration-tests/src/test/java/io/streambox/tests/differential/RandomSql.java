package io.streambox.tests.differential;

import static io.streambox.tests.differential.RandomTable.pick;

import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A random query of the tables {@code l} and {@code r}, which have a {@link RandomTable}'s fields
 * and a time {@code ts}. It fails for no row.
 *
 * @param needsWindows whether a stream must be put in windows before the query
 * @param movesTimeBack whether rows that have their window's timestamp, as a union's do, are then
 *     given their own again
 */
record RandomSql(String text, boolean needsWindows, boolean movesTimeBack) {
  /** Matches whatever fails for some values, or could split a surrogate pair in a key. */
  private static final Pattern PARTIAL =
      Pattern.compile("/|MOD|CAST|ROUND|TRUNCATE|SUBSTRING|TIMESTAMPDIFF|tinyint|smallint");

  private static final List<String> KEYS =
      List.of("MOD(int1, 4)", "MOD(bigint0, 5)", "boolean1", "UPPER(varchar1)", "int2");

  private static final List<String> WINDOWS =
      List.of(
          "TUMBLE%s(ts, INTERVAL '2' SECOND)",
          "HOP%s(ts, INTERVAL '1' SECOND, INTERVAL '3' SECOND)",
          "SESSION%s(ts, INTERVAL '1' SECOND)");

  static RandomSql draw(Random random, boolean isBounded) {
    String key = pick(KEYS, random);
    String left = source("l", key, random);
    String right = source("r", key, random);
    String relation =
        switch (random.nextInt(5)) {
          case 0 -> left;
          case 1 -> left + pick(List.of("\nUNION ", "\nUNION ALL "), random) + right;
          default -> join(left, right, random);
        };
    // A join or a union of streams needs windows, and a later change of them could make rows late.
    boolean canAssignWindows = isBounded || relation.equals(left);
    boolean assignsWindows = canAssignWindows && random.nextBoolean();
    boolean groups = assignsWindows || random.nextInt(3) > 0;
    String query = groups ? aggregate(relation, assignsWindows, random) : relation;
    if (isBounded && !assignsWindows && random.nextBoolean()) {
      // The order is total, so that the limit cannot fall between two rows that differ.
      query =
          "SELECT n, s FROM (%s) ORDER BY n %s, s DESC LIMIT 7"
              .formatted(query, pick(List.of("ASC", "DESC", "NULLS FIRST"), random));
    }
    return new RandomSql(
        query, !isBounded && !assignsWindows, assignsWindows && relation.contains("\nUNION "));
  }

  private static String source(String table, String key, Random random) {
    return "SELECT ts, %s AS k, MOD(%s, 1000) AS n, %s || varchar0 AS s FROM %s t%s"
        .formatted(
            key,
            total("integer", random),
            total("text", random),
            table,
            random.nextBoolean() ? "" : " WHERE id < 5 OR " + total("boolean", random));
  }

  private static String join(String left, String right, Random random) {
    String kind = pick(List.of("INNER", "INNER", "LEFT", "RIGHT", "FULL"), random);
    // Beam refuses an inner join that is followed by a condition on both of its sides.
    String residual = kind.equals("INNER") ? "a.n <> 1" : "(a.n > b.n) IS NOT TRUE";
    return """
        SELECT COALESCE(a.ts, b.ts, TIMESTAMP '1970-01-01 00:00:00') AS ts, a.k, a.n - COALESCE(b.n, 1) AS n, b.s
        FROM (%s) a
        %s JOIN (%s) b
        ON a.k = b.k%s"""
        .formatted(left, kind, right, random.nextBoolean() ? "" : " WHERE " + residual);
  }

  private static String aggregate(String relation, boolean assignsWindows, Random random) {
    String window = pick(WINDOWS, random);
    return "SELECT k, %s AS n, %s(s) AS s, COUNT(*) * 2%s FROM (%s)\nGROUP BY k%s%s"
        .formatted(
            pick(List.of("SUM(n)", "AVG(n)", "MIN(n)", "MAX(n) - MIN(n)", "COUNT(n)"), random),
            pick(List.of("MIN", "MAX"), random),
            assignsWindows ? ", " + window.formatted("_END") : "",
            relation,
            assignsWindows ? ", " + window.formatted("") : "",
            pick(List.of("", "", " HAVING COUNT(*) > 1", " HAVING SUM(n) <> 0"), random));
  }

  private static String total(String type, Random random) {
    return Stream.generate(() -> RandomExpressions.draw(type, 2, random))
        .filter(expression -> !PARTIAL.matcher(expression).find())
        .findFirst()
        .orElseThrow();
  }
}
