package io.streambox.beam.internal.state;

import com.google.common.collect.Iterators;
import java.util.Iterator;
import java.util.function.Function;

/**
 * Transforms Iterables on demand. Each iteration applies the function again, and only to the
 * elements that it reaches.
 */
public final class LazyIterables {
  private LazyIterables() {}

  public static <A, B> Iterable<B> map(Iterable<A> inputs, Function<A, B> function) {
    return () -> Iterators.transform(inputs.iterator(), function::apply);
  }

  public static <A, B> Iterable<B> flatMap(Iterable<A> inputs, Function<A, Iterator<B>> function) {
    return () -> Iterators.concat(map(inputs, function).iterator());
  }
}
