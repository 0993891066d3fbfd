package io.streambox.beam.internal.step.source;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.engine.Outcome;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.step.BundleLimits;
import io.streambox.beam.internal.step.Receiver;
import io.streambox.beam.internal.step.StageInput;
import io.streambox.beam.internal.step.StepContext;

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
      return Outcome.readTo(EventTime.MAX, /* caughtUp= */ false);
    };
  }
}
