package io.streambox.tests.differential;

import static org.junit.Assert.assertEquals;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Two sets of keys that stand for the same numbers. */
enum Keys {
  /**
   * Short and long keys, so that some fit in a KPA entry and others are represented there by a
   * hash.
   */
  ORDINARY(
      Stream.of("", "a", "7 bytes", "8 bytes!", "a key of many more bytes")
          .map(key -> key.getBytes(StandardCharsets.UTF_8))
          .toList()),
  /**
   * Keys that all have the same hash. The native tests check that, with the same file of test
   * vectors.
   */
  COLLIDING(readLargestCollision());

  static final int COUNT = 5;

  @SuppressWarnings("ImmutableEnumChecker") // Never changed.
  private final List<byte[]> keys;

  Keys(List<byte[]> keys) {
    assertEquals(COUNT, keys.size());
    this.keys = keys;
  }

  byte[] get(int number) {
    return keys.get(number);
  }

  int numberOf(byte[] key) {
    return IntStream.range(0, COUNT)
        .filter(i -> Arrays.equals(get(i), key))
        .findAny()
        .orElseThrow();
  }

  /**
   * Returns the most keys in the file that share a resident key. The file's second column is a key
   * in hexadecimal, and its fourth is the resident key.
   */
  private static List<byte[]> readLargestCollision() {
    try (Stream<String> lines = Files.lines(Path.of("../proto/key_vectors.tsv"))) {
      return lines
          .filter(line -> line.startsWith("bytes\t"))
          .map(line -> line.split("\t", -1))
          .collect(Collectors.groupingBy(columns -> columns[3]))
          .values()
          .stream()
          .max(Comparator.comparing(List::size))
          .orElseThrow()
          .stream()
          .map(columns -> HexFormat.of().parseHex(columns[1]))
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
