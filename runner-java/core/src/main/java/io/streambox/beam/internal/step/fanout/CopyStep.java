package io.streambox.beam.internal.step.fanout;

import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.codegen.ClassCopy;
import io.streambox.beam.internal.step.Receiver;
import org.jspecify.annotations.Nullable;

/**
 * Passes on a copy of each element. If the coder fails to copy an element, the exception reaches
 * the step that output the element, and is reported as that step's failure.
 *
 * <p>This class is a template for {@link ClassCopy}: each use of it in a job gets its own copy of
 * the class, which the JIT profiles separately.
 */
final class CopyStep implements Receiver {
  private final Copier copier;
  private final Receiver next;

  CopyStep(Copier copier, Receiver next) {
    this.copier = copier;
    this.next = next;
  }

  @Override
  public void accept(@Nullable Object value, long timestamp, Metadata metadata) {
    next.accept(copier.copy(value), timestamp, metadata);
  }
}
