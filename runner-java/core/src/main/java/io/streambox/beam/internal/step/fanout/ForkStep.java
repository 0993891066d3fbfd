package io.streambox.beam.internal.step.fanout;

import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.codegen.ClassCopy;
import io.streambox.beam.internal.step.Receiver;
import org.jspecify.annotations.Nullable;

/**
 * Passes each element to two receivers.
 *
 * <p>This class is a template for {@link ClassCopy}: each use of it in a job gets its own copy of
 * the class, which the JIT profiles separately.
 */
final class ForkStep implements Receiver {
  private final Receiver first;
  private final Receiver second;

  ForkStep(Receiver first, Receiver second) {
    this.first = first;
    this.second = second;
  }

  @Override
  public void accept(@Nullable Object value, long timestamp, Metadata metadata) {
    first.accept(value, timestamp, metadata);
    second.accept(value, timestamp, metadata);
  }
}
