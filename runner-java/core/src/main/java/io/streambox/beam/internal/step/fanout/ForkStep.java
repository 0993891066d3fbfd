package io.streambox.beam.internal.step.fanout;

import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.step.ClassCopy;
import io.streambox.beam.internal.step.Receiver;
import org.jspecify.annotations.Nullable;

/** A {@link ClassCopy} template that passes each element to two receivers. */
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
