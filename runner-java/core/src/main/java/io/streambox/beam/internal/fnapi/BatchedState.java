package io.streambox.beam.internal.fnapi;

import com.google.common.collect.Lists;
import io.streambox.beam.internal.codec.ByteSink;
import io.streambox.beam.internal.state.KeyRange;
import io.streambox.beam.internal.state.LazyIterables;
import io.streambox.beam.internal.state.StateVariable;
import io.streambox.beam.internal.state.WorkItem;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;

/**
 * Lets a harness that has our Python package read the small state of a whole Beam bundle at once,
 * and return its changes to state and timers at once. The Fn API would take several round trips for
 * each key. The harness reads and appends to the runner's state key {@link #KEY}, in the encodings
 * that docs/dev/formats.md gives. Only the task's thread may call these methods.
 */
final class BatchedState {
  static final String KEY = "work_items";

  /** The kinds of change. The order of the constants must match the Python package's. */
  private enum Change {
    APPEND,
    REPLACE,
    APPEND_ORDERED,
    ERASE_ORDERED,
    SET_TIMER,
    CLEAR_TIMER
  }

  private static final Change[] CHANGES = Change.values();

  /** In place of a variable's size, this says that the harness must ask for its values. */
  private static final int NOT_INLINED = -1;

  private static final int WORK_ITEMS_PER_CHUNK = 256;

  private BatchedState() {}

  /** Encodes the work items, in the order in which the harness meets their records or timers. */
  static Iterable<ByteString> read(WorkItems workItems) {
    return LazyIterables.map(
        Lists.partition(workItems.inHarnessOrder(), WORK_ITEMS_PER_CHUNK),
        chunk -> encode(chunk, workItems.variableCount()));
  }

  private static ByteString encode(List<WorkItem> workItems, int variableCount) {
    ByteSink out = new ByteSink();
    ByteSink values = new ByteSink();
    for (WorkItem workItem : workItems) {
      out.writeInt(workItem.index());
      out.writeInt(workItem.purpose() == WorkItem.Purpose.RECORDS ? workItem.recordCount() : 1);
      for (int number = 0; number < variableCount; number++) {
        values.clear();
        out.writeInt(workItem.variable(number).copyInlined(values) ? values.size() : NOT_INLINED);
        out.write(values.array(), 0, values.size());
      }
    }
    return ByteString.copyFrom(out.array(), 0, out.size());
  }

  /** Applies the changes, each of which is to one variable or timer family of one work item. */
  static void apply(ByteString changes, WorkItems workItems) throws IOException {
    for (ByteBuffer in = littleEndian(changes.toByteArray()); in.hasRemaining(); ) {
      Change change = CHANGES[in.get()];
      int index = in.getInt();
      int number = in.getChar();
      byte[] payload = new byte[in.getInt()];
      in.get(payload);
      switch (change) {
        case APPEND ->
            workItems.variable(index, number).append(KeyRange.NO_KEY, payload, payload.length);
        case REPLACE -> replace(workItems.variable(index, number), payload);
        case APPEND_ORDERED ->
            StateRequests.appendOrdered(workItems.variable(index, number), payload);
        case ERASE_ORDERED -> {
          ByteBuffer range = littleEndian(payload);
          workItems
              .variable(index, number)
              .erase(KeyRange.ofSortKeys(range.getLong(), range.getLong()));
        }
        case SET_TIMER -> {
          ByteBuffer times = littleEndian(payload);
          long time = times.getLong();
          long hold = times.getLong();
          String tag = StandardCharsets.UTF_8.decode(times).toString();
          workItems.setTimer(workItems.get(index), new WorkItem.TimerData(number, tag, time, hold));
        }
        case CLEAR_TIMER ->
            workItems.get(index).clearTimer(number, new String(payload, StandardCharsets.UTF_8));
      }
    }
  }

  private static void replace(StateVariable variable, byte[] values) {
    if (values.length == 0) {
      variable.erase(KeyRange.only(KeyRange.NO_KEY));
    } else {
      variable.replace(KeyRange.NO_KEY, values, values.length);
    }
  }

  private static ByteBuffer littleEndian(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }
}
