package io.streambox.beam.internal.beam.dofn;

import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.bundle.OutputTimestamps;
import io.streambox.beam.internal.bundle.WindowAssigner;
import io.streambox.beam.internal.step.Receiver;
import io.streambox.beam.internal.step.StepContext;
import java.util.List;
import java.util.Objects;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.schemas.SchemaCoder;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.SerializableFunction;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TupleTag;
import org.jspecify.annotations.Nullable;

/** The outputs of one DoFn instance, and the receivers that they go to. For one thread. */
public final class DoFnOutputs {
  static final int MAIN = 0;

  private final StepContext context;
  private final List<? extends Coder<?>> coders;
  private final String[] tags;
  private final Receiver[] receivers;
  public final OutputTimestamps timestamps;

  /** The three lists have an entry for each output, with the main output first. */
  public DoFnOutputs(
      StepContext context,
      List<String> tags,
      List<? extends Coder<?>> coders,
      List<Receiver> receivers,
      DoFn<?, ?> doFn) {
    this.context = context;
    this.coders = coders;
    this.tags = tags.toArray(String[]::new);
    this.receivers = receivers.toArray(Receiver[]::new);
    this.timestamps = new OutputTimestamps(doFn);
  }

  Receiver receiver(int output) {
    return receivers[output];
  }

  void redirect(int output, Receiver receiver) {
    receivers[output] = receiver;
  }

  int indexOf(TupleTag<?> tag) {
    String id = Objects.requireNonNull(tag, "An output tag cannot be null").getId();
    for (int i = 0; i < tags.length; i++) {
      if (tags[i].equals(id)) {
        return i;
      }
    }
    throw new IllegalArgumentException("Unknown output tag " + tag);
  }

  SerializableFunction<Row, ?> fromRow(int output) {
    if (coders.get(output) instanceof SchemaCoder<?> coder) {
      return coder.getFromRowFunction();
    }
    throw new IllegalStateException(
        "Output with tag " + tags[output] + " must have a schema in order to receive Rows");
  }

  /** Sends an element, and then makes the DoFn's step the current one again, for its metrics. */
  void send(int output, @Nullable Object value, long timestamp, Metadata metadata) {
    receivers[output].accept(value, timestamp, metadata);
    context.enter();
  }

  /**
   * Sends an element whose timestamp the DoFn has changed from {@code from} to {@code to}. The
   * element stays in the windows that it had at {@code from}.
   */
  public void sendMoved(int output, @Nullable Object value, long from, long to, Metadata metadata) {
    if (keepsWindows(metadata, from, to)) {
      send(output, value, to, metadata);
      return;
    }
    for (BoundedWindow window : metadata.windowsAt(from)) {
      send(output, value, to, metadata.withWindow(window));
    }
  }

  /**
   * Whether the metadata means the same windows at both timestamps. That may be false if the
   * metadata has an assigner, which computes the windows from the timestamp.
   */
  public static boolean keepsWindows(Metadata metadata, long from, long to) {
    WindowAssigner assigner = metadata.assigner();
    // An assigner's slices hold only for the timestamps that it covers, which leave out those
    // before 1970 and near the end of time.
    return assigner == null
        || (assigner.covers(to) && assigner.sliceStart(from) == assigner.sliceStart(to));
  }
}
