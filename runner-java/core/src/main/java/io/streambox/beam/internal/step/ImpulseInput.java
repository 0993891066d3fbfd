package io.streambox.beam.internal.step;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.engine.Outcome;
import io.streambox.beam.internal.engine.Task;

/** The input of a stage that starts with Beam's Impulse, which is one empty byte array. */
public final class ImpulseInput implements StageInput {
  @Override
  public Processor newProcessor(StepContext context, BundleLimits bundles, Receiver first) {
    return task -> {
      if (task.kind() == Task.Kind.SPLIT_SOURCE) {
        return Outcome.splitInto(1);
      }
      bundles.startBundle();
      first.accept(new byte[0], EventTime.MIN, Metadata.INITIAL);
      return Outcome.readTo(EventTime.MAX, false);
    };
  }
}
