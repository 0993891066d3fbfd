package io.streambox.beam.transforms;

import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

final class Lists {
  private Lists() {}

  static <T> List<T> plus(List<T> list, T last) {
    return Stream.concat(list.stream(), Stream.of(Objects.requireNonNull(last))).toList();
  }
}
