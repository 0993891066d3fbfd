package io.streambox.beam.internal.state;

import java.nio.charset.StandardCharsets;
import java.util.Objects;
import org.apache.beam.sdk.state.TimeDomain;
import org.jspecify.annotations.Nullable;

/**
 * A stateful stage's unit of work for one key and window: some records, one timer, or the window's
 * expiry. It is parsed from a row's value: a byte for the purpose, then the count of records and
 * their epoch offsets, or the timer, and then the state variables. A small variable's contents are
 * inlined there. docs/dev/formats.md has the exact layout. For one thread, and valid until its task
 * completes.
 */
public final class WorkItem {
  /** What the work item is for. The order of the constants must match the engine's. */
  public enum Purpose {
    RECORDS,
    EVENT_TIMER,
    PROCESSING_TIMER,
    EXPIRY
  }

  /**
   * A timer, which is identified by its family's number and its tag.
   *
   * @param time when the timer fires
   * @param hold the timer's output timestamp, which is past the end of time if it has none
   */
  public record TimerData(int family, String tag, long time, long hold) {}

  private static final Purpose[] PURPOSES = Purpose.values();

  /** In place of a variable's size, this says that its contents must be read from the engine. */
  private static final int NOT_INLINED = -1;

  // These are flags in the row's first byte, whose lower bits are the purpose.
  private static final int CAUSED_BY_DRAIN = 0x80;
  private static final int HAS_EPOCH_OFFSETS = 0x40;

  /** Where the records' epoch offsets start in the row, if it has them. */
  private static final int EPOCH_OFFSETS_START = 1 + Integer.BYTES;

  /** The task's log of changes to state and timers, which all of its work items share. */
  final Mutations mutations;

  final int index;
  private final Purpose purpose;

  /** The row's value, without its timestamp and key. */
  private final byte[] row;

  private final int variablesOffset;
  private int recordCount;

  /** The index of the record that is being processed. */
  private int record = -1;

  private @Nullable TimerData timer;

  /**
   * Parses a work item from a row's value. {@code index} is the work item's position among its
   * task's work items.
   */
  public WorkItem(Mutations mutations, int index, byte[] row) {
    this.mutations = mutations;
    this.index = index;
    this.row = row;
    purpose = PURPOSES[row[0] & (HAS_EPOCH_OFFSETS - 1)];
    int offset = 1;
    if (purpose == Purpose.RECORDS) {
      recordCount = LittleEndian.getInt(row, offset);
      offset = EPOCH_OFFSETS_START + (hasEpochOffsets() ? recordCount * Integer.BYTES : 0);
    } else if (purpose != Purpose.EXPIRY) {
      offset = readTimer(offset);
    }
    variablesOffset = offset;
  }

  /**
   * Parses the timer at this offset of the row, and returns the offset after it. A timer's name is
   * its family's number followed by its tag.
   */
  private int readTimer(int offset) {
    int nameOffset = offset + Integer.BYTES;
    int tagOffset = nameOffset + Mutations.NUMBER_BYTES;
    int timesOffset = nameOffset + LittleEndian.getInt(row, offset);
    timer =
        new TimerData(
            numberAt(nameOffset),
            tagOffset == timesOffset
                ? ""
                : new String(row, tagOffset, timesOffset - tagOffset, StandardCharsets.UTF_8),
            LittleEndian.getLong(row, timesOffset),
            LittleEndian.getLong(row, timesOffset + Long.BYTES));
    return timesOffset + 2 * Long.BYTES;
  }

  /** Reads the number of a variable or a timer family, which is big-endian. */
  private int numberAt(int offset) {
    return (row[offset] & 0xff) << Byte.SIZE | (row[offset + 1] & 0xff);
  }

  /** Returns the work item's position among its task's work items. */
  public int index() {
    return index;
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

  /** Moves on to the next record. Call this before each, including the first. */
  public void beginRecord() {
    record++;
  }

  /**
   * Returns how many milliseconds the watermark had advanced beyond its task's when the current
   * record arrived. A task may have the records of several epochs, and its watermark is the oldest.
   */
  public long epochOffset() {
    return hasEpochOffsets()
        ? Integer.toUnsignedLong(
            LittleEndian.getInt(row, EPOCH_OFFSETS_START + record * Integer.BYTES))
        : 0;
  }

  private boolean hasEpochOffsets() {
    return (row[0] & HAS_EPOCH_OFFSETS) != 0;
  }

  /** Returns the timer that is firing. */
  public TimerData timer() {
    return Objects.requireNonNull(timer, "the work item is not for a timer");
  }

  /**
   * Returns the state variable with this index among the DoFn's variables. The result tracks the
   * changes that are made through it, so all of a variable's changes must go through one result.
   */
  public StateVariable variable(int number) {
    for (int offset = variablesOffset; offset < row.length; ) {
      int found = numberAt(offset);
      int size = LittleEndian.getInt(row, offset + Mutations.NUMBER_BYTES);
      offset += Mutations.NUMBER_BYTES + Integer.BYTES;
      if (found == number) {
        return new StateVariable(this, number, size == NOT_INLINED ? null : row, offset, size);
      }
      offset += Math.max(size, 0);
    }
    // A variable that the row does not list is empty.
    return new StateVariable(this, number, row, 0, 0);
  }

  public void setTimer(TimeDomain domain, TimerData timer) {
    mutations.setTimer(index, domain, timer);
  }

  public void clearTimer(int family, String tag) {
    mutations.clearTimer(index, family, tag);
  }
}
