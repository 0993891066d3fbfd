package io.streambox.beam.internal.state;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import org.apache.beam.sdk.state.TimeDomain;
import org.jspecify.annotations.Nullable;

/**
 * A stateful stage's visit to one key and window, with either records or one timer. See
 * docs/formats.md for its row. For one thread, until its task completes.
 */
public final class Visit {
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
  public record Alarm(int family, String tag, long time, long hold) {}

  private static final Purpose[] PURPOSES = Purpose.values();
  private static final int NOT_INLINED = -1;

  final Mutations mutations;
  final int index;
  private final Purpose purpose;
  private final ByteBuffer row;
  private int recordCount;
  private @Nullable Alarm alarm;

  /** {@code index} is its place among the task's visits. */
  public Visit(Mutations mutations, int index, byte[] value) {
    this.mutations = mutations;
    this.index = index;
    row = ByteBuffer.wrap(value).order(ByteOrder.LITTLE_ENDIAN);
    purpose = PURPOSES[row.get()];
    if (purpose == Purpose.RECORDS) {
      recordCount = row.getInt();
    } else if (purpose != Purpose.EXPIRY) {
      int tagBytes = row.getInt() - Mutations.NUMBER_BYTES;
      int family = Character.reverseBytes(row.getChar());
      String tag =
          tagBytes == 0 ? "" : new String(value, row.position(), tagBytes, StandardCharsets.UTF_8);
      row.position(row.position() + tagBytes);
      alarm = new Alarm(family, tag, row.getLong(), row.getLong());
    }
  }

  public Purpose purpose() {
    return purpose;
  }

  public int recordCount() {
    return recordCount;
  }

  /** The timer that is firing. */
  public Alarm alarm() {
    return Objects.requireNonNull(alarm, "the visit is not for a timer");
  }

  /** Call this once for each variable in a visit, since the result keeps track of its changes. */
  public StateVariable variable(int number) {
    for (int offset = row.position(); offset < row.limit(); ) {
      int found = Character.reverseBytes(row.getChar(offset));
      int size = row.getInt(offset + Mutations.NUMBER_BYTES);
      offset += Mutations.NUMBER_BYTES + Integer.BYTES;
      if (found == number) {
        return new StateVariable(
            this,
            number,
            size == NOT_INLINED ? null : row.array(),
            row.arrayOffset() + offset,
            size);
      }
      offset += Math.max(size, 0);
    }
    return new StateVariable(this, number, row.array(), 0, 0);
  }

  public void setTimer(TimeDomain domain, Alarm timer) {
    mutations.setTimer(index, domain, timer);
  }

  public void clearTimer(int family, String tag) {
    mutations.clearTimer(index, family, tag);
  }
}
