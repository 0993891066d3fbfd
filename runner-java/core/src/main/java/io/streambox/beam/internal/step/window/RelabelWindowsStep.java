package io.streambox.beam.internal.step.window;

import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.bundle.WindowAssigner;
import io.streambox.beam.internal.step.ClassCopy;
import io.streambox.beam.internal.step.Receiver;
import org.apache.beam.sdk.transforms.windowing.GlobalWindow;
import org.jspecify.annotations.Nullable;

/**
 * A {@link ClassCopy} template that assigns windows by only replacing an element's metadata. The
 * new metadata has the assigner, or the global window if there is no assigner. Elements for which
 * that is not enough go to the {@code general} receiver.
 */
final class RelabelWindowsStep implements Receiver {
  private final @Nullable WindowAssigner assigner;
  private final Receiver next;
  private final Receiver general;

  private Metadata source = Metadata.INITIAL;
  private Metadata relabelled;

  RelabelWindowsStep(@Nullable WindowAssigner assigner, Receiver next, Receiver general) {
    this.assigner = assigner;
    this.next = next;
    this.general = general;
    this.relabelled = relabel(source);
  }

  @Override
  @SuppressWarnings("ReferenceEquality")
  public void accept(@Nullable Object value, long timestamp, Metadata metadata) {
    if (metadata != source) {
      WindowAssigner previous = metadata.assigner();
      // An element that is in several windows must be assigned again once for each of them.
      if (previous != null && previous.overlaps()) {
        general.accept(value, timestamp, metadata);
        return;
      }
      source = metadata;
      relabelled = relabel(metadata);
    }
    if (assigner == null || assigner.covers(timestamp)) {
      next.accept(value, timestamp, relabelled);
    } else {
      general.accept(value, timestamp, metadata);
    }
  }

  private Metadata relabel(Metadata metadata) {
    return assigner == null ? metadata.in(GlobalWindow.INSTANCE) : metadata.on(assigner);
  }
}
