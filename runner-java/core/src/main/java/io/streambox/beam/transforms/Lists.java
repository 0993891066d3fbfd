package io.streambox.beam.transforms;

import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Helps the transforms' builder methods to extend immutable lists. */
final class Lists {
  private Lists() {}

  /** Returns an immutable copy of the list with {@code last} appended, which must not be null. */
  static <T> List<T> plus(List<T> list, T last) {
    return Stream.concat(list.stream(), Stream.of(Objects.requireNonNull(last))).toList();
  }
}
