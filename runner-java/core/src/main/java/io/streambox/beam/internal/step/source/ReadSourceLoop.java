package io.streambox.beam.internal.step.source;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.codegen.ClassCopy;
import io.streambox.beam.internal.step.BundleLimits;
import io.streambox.beam.internal.step.Receiver;
import io.streambox.beam.internal.step.StepContext;
import java.io.IOException;
import org.apache.beam.sdk.io.Source;

/**
 * Passes a Beam reader's records to the stage's first step.
 *
 * <p>This class is a template for {@link ClassCopy}: each use of it in a job gets its own copy of
 * the class, which the JIT profiles separately.
 */
final class ReadSourceLoop implements SourceLoop {
  private final StepContext context;
  private final BundleLimits bundles;
  private final Receiver next;

  ReadSourceLoop(StepContext context, BundleLimits bundles, Receiver next) {
    this.context = context;
    this.bundles = bundles;
    this.next = next;
  }

  @Override
  public boolean readRecords(Source.Reader<?> reader) throws IOException {
    context.enter();
    do {
      next.accept(
          reader.getCurrent(), EventTime.checked(reader.getCurrentTimestamp()), Metadata.INITIAL);
      context.enter();
      if (!bundles.countElement()) {
        return true;
      }
    } while (reader.advance());
    return false;
  }
}
