package io.streambox.tests.differential;

import static io.streambox.tests.differential.RandomTable.pick;

import io.streambox.tests.differential.RandomTable.Kind;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Draws SQL expressions over a {@link RandomTable} from a grammar. The engine can run all of them,
 * though some fail for some rows.
 */
final class RandomExpressions {
  /** The symbols whose expressions can be selected. */
  static final List<String> TYPES =
      List.of("integer", "real", "boolean", "text", "date", "time", "timestamp", "decimal");

  /**
   * The forms of each symbol, which are separated by semicolons. A name in braces is a symbol, or
   * in capitals any field of that kind.
   */
  private static final Map<String, String> CALLS =
      Map.of(
          "integer",
          """
          {integer} + {integer}; {integer} - {integer}; {integer} * {integer}; {integer} / {integer};
          -{integer}; MOD({integer}, {integer}); ABS({integer}); SIGN({INT}); FLOOR({integer});
          CAST({integer} AS {integerType}); CAST({real} AS {integerType});
          CAST({decimal} AS {integerType}); CAST({NUMERAL} AS INT); CAST({NUMERAL} AS BIGINT);
          ROUND({INT}, -{digit}); TRUNCATE({BIGINT}, -{digit}); ROUND({BIGINT}, -18);
          CHAR_LENGTH({text}); POSITION({plainText} IN {text});
          EXTRACT({dateField} FROM {date}); EXTRACT({dateField} FROM {timestamp});
          EXTRACT({timeField} FROM {time}); EXTRACT({timeField} FROM {timestamp});
          TIMESTAMPDIFF({unit}, {timestamp}, {timestamp}); TIMESTAMPDIFF({dateUnit}, {date}, {date})""",
          "real",
          """
          {real} + {number}; {number} - {real}; {real} * {number}; {number} / {real}; -{real};
          {real} * {fraction}; {fraction} + {real}; ABS({real}); SIGN({DOUBLE}); FLOOR({real});
          CEIL({real}); SQRT({DOUBLE}); POWER({DOUBLE}, 2); ROUND({DOUBLE}); ROUND({DOUBLE}, {digit});
          TRUNCATE({DOUBLE}, {digit}); CAST({number} AS {realType}); CAST({decimal} AS {realType});
          CAST({NUMERAL} AS {realType})""",
          "boolean",
          """
          {boolean} AND {boolean}; {boolean} OR {boolean}; NOT {boolean}; {boolean} IS {truth};
          {boolean} IS NOT {truth}; {number} IS NULL; {text} IS NOT NULL; {ARRAY} IS NULL;
          {number} {comparison} {number}; {integer} {comparison} {integer};
          {decimal} {comparison} {fraction}; {INT} {comparison} {fraction};
          {real} {comparison} {fraction}; {text} {comparison} {text}; {date} {comparison} {date};
          {timestamp} {comparison} {timestamp}; {time} {comparison} {time};
          {boolean} {comparison} {boolean}; {integer} IS DISTINCT FROM {integer};
          {number} BETWEEN {number} AND {number}; {INT} NOT BETWEEN {digit} AND 7;
          {integer} IN ({digit}, {digit}, -1); {real} NOT IN ({digit}, 0.05);
          {text} IN ({string}, 'a', ''); {text} LIKE {pattern}; {text} NOT LIKE {pattern}""",
          "text",
          """
          {text} || {text}; UPPER({text}); LOWER({text}); SUBSTRING({text} FROM {INT});
          SUBSTRING({text} FROM {digit} FOR {digit}); SUBSTRING({text} FROM {INT} FOR {INT});
          TRIM({text}); TRIM(LEADING 'a' FROM {text}); TRIM(TRAILING 'bΣ ' FROM {text});
          REPLACE({text}, {plainText}, {text}); CAST({text} AS CHAR(3)); CAST({text} AS VARCHAR(2));
          CAST({integer} AS VARCHAR); CAST({boolean} AS VARCHAR); CAST({date} AS VARCHAR);
          CAST({timestamp} AS VARCHAR)""",
          "date",
          """
          {date} + INTERVAL '{digit}' {dateInterval}; {date} - INTERVAL '90' {dateInterval};
          CAST({timestamp} AS DATE); FLOOR({date} TO {dateUnit}); CEIL({date} TO {dateUnit})""",
          "time",
          "{time} + INTERVAL '{digit}' HOUR; {time} - INTERVAL '90' MINUTE; CAST({timestamp} AS TIME)",
          "timestamp",
          """
          {timestamp} + INTERVAL '{digit}' {interval}; {timestamp} - INTERVAL '90' {interval};
          TIMESTAMPADD({unit}, {INT}, {timestamp}); CAST({date} AS TIMESTAMP);
          {timestamp} + INTERVAL '1' {interval} * {integer};
          FLOOR({timestamp} TO {unit}); CEIL({timestamp} TO {unit})""",
          "decimal",
          "{INT} * {fraction} + {fraction}; {fraction} - {BIGINT}; -({SMALLINT} * {fraction})");

  /** The forms that end the recursion. */
  private static final Map<String, String> TERMINALS =
      Map.ofEntries(
          Map.entry("integer", "{TINYINT}; {SMALLINT}; {INT}; {INT}; {BIGINT}; {digit}; t.row0.n"),
          Map.entry("real", "{FLOAT}; {DOUBLE}; {DOUBLE}; {digit}.5e0"),
          Map.entry("boolean", "{BOOLEAN}"),
          Map.entry("text", "{VARCHAR}; {VARCHAR}; {VARCHAR}; {string}; t.row0.s"),
          Map.entry("date", "{DATE}; {DATE}; {DATE}; DATE '1996-02-29'"),
          Map.entry("time", "{TIME}; {TIME}; TIME '12:34:56.789'"),
          Map.entry("timestamp", "{TIMESTAMP}; {TIMESTAMP}; TIMESTAMP '2001-01-31 23:59:59.5'"),
          Map.entry("decimal", "{BIGINT} * {fraction}"),
          Map.entry("number", "{integer}; {real}"),
          Map.entry("plainText", "{VARCHAR}; 'a'; 'ab'; ''; '😀'"),
          Map.entry("digit", "0; 1; 2; 3; 5"),
          Map.entry("fraction", "0.908; 2.0; -1.5; 0.05; 0.0; 100.25"),
          Map.entry("truth", "TRUE; FALSE"),
          Map.entry("comparison", "=; <>; <; <=; >; >="),
          Map.entry("integerType", "TINYINT; SMALLINT; INT; BIGINT; BIGINT"),
          Map.entry("realType", "FLOAT; DOUBLE"),
          Map.entry("dateField", "YEAR; QUARTER; MONTH; WEEK; DAY; DOY; DOW; ISODOW; EPOCH; HOUR"),
          Map.entry("timeField", "HOUR; MINUTE; SECOND; MILLISECOND"),
          Map.entry("dateUnit", "YEAR; QUARTER; MONTH; WEEK; DAY"),
          Map.entry("unit", "{dateUnit}; {dateUnit}; HOUR; MINUTE; SECOND"),
          Map.entry("dateInterval", "YEAR; MONTH; DAY; HOUR"),
          Map.entry("interval", "{dateInterval}; {dateInterval}; MINUTE; SECOND"),
          Map.entry(
              "pattern", "'{wild}{wild}{wild}'; '%{wild}{wild}%{wild}'; '%!%{wild}' ESCAPE '!'"),
          Map.entry("wild", "%; %; _; _; a; b; \\; .; 😀; Σ"));

  /** These forms serve any type that the engine can choose between values of. */
  private static final String CONDITIONALS =
      """
      CASE WHEN {boolean} THEN {self} ELSE {self} END; COALESCE({self}, {self});
      CASE WHEN {boolean} THEN {self} WHEN {boolean} THEN {self} END; NULLIF({self}, {self})""";

  private static final Pattern SYMBOL = Pattern.compile("\\{(\\w+)}");

  private RandomExpressions() {}

  /** Draws an expression of the table {@code t}, with up to {@code depth} levels of calls. */
  static String draw(String symbol, int depth, Random random) {
    if (symbol.equals("string")) {
      return "'" + RandomTable.text(random).replace("'", "''").replace("\n", "") + "'";
    } else if (Character.isUpperCase(symbol.charAt(0))) {
      return Kind.valueOf(symbol).field(random.nextInt(RandomTable.FIELDS_OF_A_KIND));
    } else if (depth <= 0 || !CALLS.containsKey(symbol)) {
      return expand(TERMINALS.get(symbol), depth, random);
    }
    boolean isConditional = !symbol.equals("decimal") && random.nextInt(7) == 0;
    String forms = isConditional ? CONDITIONALS.replace("self", symbol) : CALLS.get(symbol);
    return "(" + expand(forms, depth - 1, random) + ")";
  }

  private static String expand(String forms, int depth, Random random) {
    return SYMBOL
        .matcher(pick(List.of(forms.split(";")), random).strip())
        .replaceAll(
            symbol ->
                Matcher.quoteReplacement(draw(symbol.group(1), depth - random.nextInt(2), random)));
  }
}
