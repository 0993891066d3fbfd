package io.streambox.beam.internal.state;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import org.apache.beam.sdk.state.TimeDomain;
import org.jspecify.annotations.Nullable;

/**
 * A stateful stage's work item to one key and window, with either records or one timer. See
 * docs/formats.md for its row. For one thread, until its task completes.
 */
public final class WorkItem {
  /** The order is the engine's. */
  public enum Purpose {
    RECORDS,
    EVENT_TIMER,
    PROCESSING_TIMER,
    EXPIRY
  }

  /**
   * A timer, which is known by its family's number and its tag.
   *
   * @param hold its output timestamp; past the end of time if it has none
   */
  public record TimerData(int family, String tag, long time, long hold) {}

  private static final Purpose[] PURPOSES = Purpose.values();
  private static final int NOT_INLINED = -1;
  private static final int CAUSED_BY_DRAIN = 0x80;

  // These save allocating a ByteBuffer for each work item.
  private static final VarHandle NUMBERS =
      MethodHandles.byteArrayViewVarHandle(char[].class, ByteOrder.BIG_ENDIAN);
  private static final VarHandle INTS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  final Mutations mutations;
  final int index;
  private final Purpose purpose;
  private final byte[] row;
  private final int variablesOffset;
  private int recordCount;
  private @Nullable TimerData timer;

  /** {@code index} is its place among the task's work items. */
  public WorkItem(Mutations mutations, int index, byte[] row) {
    this.mutations = mutations;
    this.index = index;
    this.row = row;
    purpose = PURPOSES[row[0] & (CAUSED_BY_DRAIN - 1)];
    int offset = 1;
    if (purpose == Purpose.RECORDS) {
      recordCount = (int) INTS.get(row, offset);
      offset += Integer.BYTES;
    } else if (purpose != Purpose.EXPIRY) {
      offset = readTimer(offset);
    }
    variablesOffset = offset;
  }

  /** Returns where it ends. */
  private int readTimer(int offset) {
    int name = offset + Integer.BYTES;
    int tag = name + Mutations.NUMBER_BYTES;
    int times = name + (int) INTS.get(row, offset);
    timer =
        new TimerData(
            (char) NUMBERS.get(row, name),
            tag == times ? "" : new String(row, tag, times - tag, StandardCharsets.UTF_8),
            (long) LONGS.get(row, times),
            (long) LONGS.get(row, times + Long.BYTES));
    return times + 2 * Long.BYTES;
  }

  public Purpose purpose() {
    return purpose;
  }

  /** Whether the timer fires, or the window expires, only because the job is draining. */
  public boolean isCausedByDrain() {
    return (row[0] & CAUSED_BY_DRAIN) != 0;
  }

  public int recordCount() {
    return recordCount;
  }

  /** The timer that is firing. */
  public TimerData timer() {
    return Objects.requireNonNull(timer, "the work item is not for a timer");
  }

  /**
   * Call this once for each variable in a work item, since the result keeps track of its changes.
   */
  public StateVariable variable(int number) {
    for (int offset = variablesOffset; offset < row.length; ) {
      int found = (char) NUMBERS.get(row, offset);
      int size = (int) INTS.get(row, offset + Mutations.NUMBER_BYTES);
      offset += Mutations.NUMBER_BYTES + Integer.BYTES;
      if (found == number) {
        return new StateVariable(this, number, size == NOT_INLINED ? null : row, offset, size);
      }
      offset += Math.max(size, 0);
    }
    return new StateVariable(this, number, row, 0, 0);
  }

  public void setTimer(TimeDomain domain, TimerData timer) {
    mutations.setTimer(index, domain, timer);
  }

  public void clearTimer(int family, String tag) {
    mutations.clearTimer(index, family, tag);
  }
}
