package io.streambox.tests.json;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.Schema.FieldType;
import org.apache.beam.sdk.schemas.logicaltypes.SqlTypes;

/**
 * Makes seeded JSON records for a schema. A record has about one oddity, so that no other hides
 * what Beam makes of it.
 */
final class RandomJson {
  private static final List<String> ODD_NUMBERS =
      words(
          """
          0 -0 -0.0 0.0 -0e-999 0e999 1.0 1e2 1E+2 0.1 127 128 -128 -129 32767 32768 -32768 -32769
          16777216 16777217 2147483647 2147483648 -2147483648 -2147483649 4294967296 9007199254740993
          9223372036854775807 9223372036854775808 -9223372036854775808 -9223372036854775809
          18446744073709551615 18446744073709551616 123456789012345678901234567890 1e308 1e309 -1e999
          1e-999 -1e-999 4.9e-324 2.4703282292062328e-324 2.2250738585072011e-308 1e39 1e99999999999
          1.7976931348623158e308 3.4028234663852886e38 1.401298464324817e-45 9007199254740993.0
          0.500000000000000000000000000000001 1.00000000000000011102230246251565404236316680908203125
          1e-99999999999999999999 0.00000000000000000000000000000000000000001e41
          01 -01 1. .5 +1 - 1e 0x10 1f NaN Infinity -Infinity 1_0
          """);
  private static final List<String> ODD_STRINGS =
      words(
          """
          \\u0000 \\u00e9 \\ud83d\\ude00 \\ud83d \\ude00 \\ud83dx \\ud83d\\u0041 \\ude00\\ud83d \\uD83D\\uDE00
          \\uffff \\/ \\b\\f\\n\\r\\t \\" \\\\ \\ \\x41 \\u12 \\u12g4 \\' " \t \0 \177 \ufeff \ufffd }{
          """
              + "\u2028");
  private static final List<String> ODD_TIMES =
      words(
          """
          2024 2024-02 2024-02-29 2023-02-29 1900-02-29 2024-04-31 2024-00-10 2024-01-00 2024-13-01
          0000-01-01 9999-12-31 +10000-01-01 -0001-01-01 2024-1-2 20240102 2024-W05-3 2024-060
          2024-01-02Z 2024-01-02T 2024-01-02TZ 2024-01-02T03 2024-01-02T03:04 2024-01-02T03:04Z
          2024-01-02T03:04.5Z 2024-01-02T03:04:05 2024-01-02t03:04:05z 2024-01-02T03:04:05,5Z
          2024-01-02T03:04:05.Z 2024-01-02T03:04:05.999999999Z 2024-01-02T03:04:05.9999999999Z
          1969-12-31T23:59:59.9999Z 2024-01-02T24:00:00Z 2024-01-02T23:59:60Z 2024-01-02T03:04:05.1
          2024-01-02T03:04:05+0530 2024-01-02T03:04:05+05 2024-01-02T03:04:05-00:00
          2024-01-02T03:04:05+23:59 2024-01-02T03:04:05+24:00 2024-01-02T03:04:05-01:60
          2024-01-02T03:04:05+01:02:03 2024-01-02T03:04:05+010203 2024-01-02T03:04:05Z[UTC]
          2024-01-02T03:04:05ZZ 2024-03-31T02:30:00 T03:04 03 03:04 3:04 24:00 23:59:60 03:04:05.
          03:04:05.000000001 03:04:05.0000000001 03:04Z
          """);
  private static final List<String> ODD_VALUES =
      Stream.concat(
              words(
                  "null true false tru nulll True \"1\" \"\" 'a' [] {} [null] [[1]] [1,] 1\0 true\0")
                  .stream(),
              Stream.of(
                  "0." + "5".repeat(900),
                  "0." + "5".repeat(1100),
                  "[".repeat(300) + "]".repeat(300),
                  "[".repeat(1010) + "]".repeat(1010),
                  "{\"" + "k".repeat(50_001) + "\":1}",
                  quoted("long".repeat(15_000))))
          .toList();
  private static final List<String> AFFIXES =
      List.of(" ", "\t", "\n", "\r\n", "\f", "\0", "\ufeff", "x", "\"", ",", "}", "{}", "//", "[");

  private final Random random;

  /** How many more values of the record come before the odd one. */
  private int untilOddity;

  /** The seed of the layout that all records share, or 0 if each draws its own. */
  private long layout;

  RandomJson(long seed) {
    this.random = new Random(seed * 0x9E3779B97F4A7C15L);
  }

  private static List<String> words(String text) {
    return List.of(text.strip().split("[ \n]+", -1));
  }

  private static String quoted(Object text) {
    return "\"" + text + "\"";
  }

  private <T> T pick(List<T> choices) {
    return pick(choices, random);
  }

  private static <T> T pick(List<T> choices, Random from) {
    return choices.get(from.nextInt(choices.size()));
  }

  /**
   * Gives the records that follow the same keys, order, white space and lengths of arrays, apart
   * from their oddities. The engine parses such records by comparing them with one another.
   */
  void shareNewLayout() {
    layout = random.nextLong() | 1;
  }

  /** Returns the source of the choices that lay out one part of a record. */
  private Random layoutOf(String part) {
    return layout == 0 ? random : new Random((layout + part.hashCode()) * 0x9E3779B97F4A7C15L);
  }

  /** Returns a record of which Beam makes a row, provided that it accepts nulls in both forms. */
  String usual(Schema schema) {
    untilOddity = -1;
    return object(schema);
  }

  String odd(Schema schema) {
    if (random.nextInt(5) > 0) {
      untilOddity = random.nextInt(schema.getFieldCount() + 1);
      return object(schema);
    }
    String record = usual(schema);
    int cut =
        record.offsetByCodePoints(0, random.nextInt(record.codePointCount(0, record.length())));
    return switch (random.nextInt(5)) {
      case 0 -> pick(AFFIXES) + record;
      case 1 -> record + pick(AFFIXES);
      case 2 -> record.substring(0, cut) + pick(AFFIXES) + record.substring(cut);
      case 3 -> record.substring(0, cut) + "}";
      default -> pick(List.of("", " ", "1", "[]", "{}", "{\"x\":[{}", "{}]}", record + record));
    };
  }

  private String object(Schema schema) {
    List<String> members = new ArrayList<>();
    for (Schema.Field field : schema.getFields()) {
      FieldType type = field.getType();
      Random choices = layoutOf(field.getName());
      String key = quoted(field.getName()) + pick(List.of(":", ":", " : "), choices);
      if (untilOddity-- == 0) {
        addOddMembers(field, key, members);
      } else if (!type.getNullable() || choices.nextInt(12) > 0) {
        members.add(key + (type.getNullable() && random.nextInt(11) == 0 ? "null" : value(type)));
      }
    }
    Random choices = layoutOf(schema.getFieldNames().toString());
    int other = choices.nextInt(4);
    if (untilOddity-- == 0) {
      members.add("\"other\":" + oddValue(pick(schema.getFields()).getType()));
    } else if (other == 0) {
      members.add("\"other\":{\"" + schema.nameOf(0) + "\":[1,\"}\",null]}");
    } else if (other == 1) {
      members.add("\"other\":" + value(pick(List.of(FieldType.DOUBLE, FieldType.STRING))));
    }
    if (choices.nextInt(3) == 0) {
      Collections.shuffle(members, choices);
    }
    return "{" + String.join(",", members) + "}";
  }

  private void addOddMembers(Schema.Field field, String key, List<String> members) {
    String name = field.getName();
    switch (random.nextInt(12)) {
      case 0 -> members.add(quoted(name + "\\u0000") + ":" + value(field.getType()));
      case 1 -> {
        String escaped = "\\u%04x%s".formatted((int) name.charAt(0), name.substring(1));
        members.add(quoted(escaped) + ":" + value(field.getType()));
      }
      case 2 -> {
        members.add(key + pick(List.of("null", "[]", value(field.getType()))));
        members.add(key + value(field.getType()));
      }
      default -> members.add(key + oddValue(field.getType()));
    }
  }

  private String oddValue(FieldType type) {
    Schema.TypeName name = type.getTypeName();
    if (random.nextInt(8) == 0) {
      return pick(ODD_VALUES);
    } else if (name.isCollectionType()) {
      return "[" + oddValue(Objects.requireNonNull(type.getCollectionElementType())) + "]";
    } else if (name.isDateType() || name.isLogicalType()) {
      return quoted(pick(ODD_TIMES));
    }
    return name.isStringType() ? quoted(pick(ODD_STRINGS)) : pick(ODD_NUMBERS);
  }

  private String value(FieldType type) {
    return switch (type.getTypeName()) {
      case BYTE -> String.valueOf((byte) random.nextInt());
      case INT16 -> String.valueOf((short) random.nextInt());
      case INT32 -> String.valueOf(random.nextInt() >> random.nextInt(32));
      case INT64 -> String.valueOf(random.nextLong() >> random.nextInt(64));
      case FLOAT -> String.valueOf((double) random.nextFloat());
      case DOUBLE, DECIMAL ->
          random.nextBoolean()
              ? String.valueOf(random.nextGaussian() * Math.pow(10, random.nextInt(-320, 300)))
              : BigDecimal.valueOf(random.nextLong() >> random.nextInt(64), random.nextInt(1, 18))
                  .toPlainString();
      case BOOLEAN -> String.valueOf(random.nextBoolean());
      case STRING ->
          quoted(
              random.nextInt(layout == 0 ? 5 : 50) == 0
                  ? "a \\\"quoted\\\" line\\n"
                  : pick(List.of("", "a", "b", "żółw 😀")));
      case DATETIME -> quoted(date() + "T" + time() + pick(List.of("Z", "+05:30", "-11:00")));
      case ROW -> object(Objects.requireNonNull(type.getRowSchema()));
      case ARRAY, ITERABLE ->
          Stream.generate(() -> value(Objects.requireNonNull(type.getCollectionElementType())))
              .limit(layoutOf(type.toString()).nextInt(3))
              .collect(Collectors.joining(",", "[", "]"));
      default -> {
        if (type.isLogicalType(SqlTypes.DATETIME.getIdentifier())) {
          yield quoted(date() + "T" + time());
        }
        yield quoted(type.isLogicalType(SqlTypes.DATE.getIdentifier()) ? date() : time());
      }
    };
  }

  private String date() {
    return "%04d-%02d-%02d"
        .formatted(random.nextInt(1500, 2500), random.nextInt(1, 13), random.nextInt(1, 29));
  }

  private String time() {
    String fraction = ".%09d".formatted(random.nextInt(1_000_000_000));
    return "%02d:%02d:%02d".formatted(random.nextInt(24), random.nextInt(60), random.nextInt(60))
        + fraction.substring(0, pick(List.of(0, 2, 4, 7, 10)));
  }
}
