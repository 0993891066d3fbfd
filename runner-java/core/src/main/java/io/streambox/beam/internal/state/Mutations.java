package io.streambox.beam.internal.state;

import io.streambox.beam.internal.codec.ByteSink;
import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.Pages;
import io.streambox.beam.internal.engine.Task;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import org.apache.beam.sdk.state.TimeDomain;

/**
 * A log of one task's changes to state and timers, which is sent to the engine in batches. See
 * docs/dev/formats.md for its encoding. For one thread.
 */
public final class Mutations {
  /**
   * A state entry's address starts with the number of its variable, and a timer's name with the
   * number of its family, in this many bytes.
   */
  static final int NUMBER_BYTES = 2;

  /**
   * The most variables or families that a DoFn may have. One number is reserved to mark the end of
   * the last variable's addresses.
   */
  public static final int MAX_NUMBERS = 0xffff;

  // Each mutation in the log starts with one of these operation codes. SELECT_WORK_ITEM says which
  // work item the mutations after it apply to.
  private static final int SELECT_WORK_ITEM = 0;
  private static final int APPEND = 1;
  private static final int REPLACE = 2;
  private static final int ERASE = 3;
  private static final int SET_EVENT_TIMER = 4;
  private static final int SET_PROCESSING_TIMER = 5;
  private static final int CLEAR_TIMER = 6;

  private static final int FLUSH_BYTES = 256 << 10;

  private final Engine engine;
  private final Task task;
  private final ByteSink log = new ByteSink();
  private int selectedWorkItem = -1;

  public Mutations(Engine engine, Task task) {
    this.engine = engine;
    this.task = task;
  }

  void write(int workItem, int variable, byte[] key, boolean replaces, byte[] value, int size) {
    beginMutation(workItem, replaces ? REPLACE : APPEND);
    writeName(variable, key);
    log.writeInt(size);
    log.write(value, 0, size);
  }

  void erase(int workItem, int variable, KeyRange range) {
    beginMutation(workItem, ERASE);
    writeName(variable, range.first());
    writeName(range.limitVariable(variable), range.limitKey());
  }

  void setTimer(int workItem, TimeDomain domain, WorkItem.TimerData timer) {
    beginMutation(
        workItem, domain == TimeDomain.EVENT_TIME ? SET_EVENT_TIMER : SET_PROCESSING_TIMER);
    writeName(timer.family(), utf8(timer.tag()));
    log.writeWord(timer.time());
    log.writeWord(timer.hold());
  }

  void clearTimer(int workItem, int family, String tag) {
    beginMutation(workItem, CLEAR_TIMER);
    writeName(family, utf8(tag));
  }

  private static byte[] utf8(String tag) {
    return tag.isEmpty() ? KeyRange.NO_KEY : tag.getBytes(StandardCharsets.UTF_8);
  }

  /**
   * Reads state from the engine. The result reflects all the changes so far, and no later change.
   */
  Pages query(int workItem, int variable, KeyRange range, Engine.Detail detail) {
    flush();
    byte[] first = address(variable, range.first());
    byte[] limit = address(range.limitVariable(variable), range.limitKey());
    return new Pages(engine, task, engine.queryState(task, workItem, first, limit, detail));
  }

  /** Sends the log to the engine. It must be called before the task completes. */
  public void flush() {
    if (log.size() > 0) {
      engine.mutateState(task, log.toByteArray());
      log.clear();
      selectedWorkItem = -1;
    }
  }

  private void beginMutation(int workItem, int mutation) {
    if (log.size() > FLUSH_BYTES) {
      flush();
    }
    if (workItem != selectedWorkItem) {
      log.write(SELECT_WORK_ITEM);
      log.writeInt(workItem);
      selectedWorkItem = workItem;
    }
    log.write(mutation);
  }

  /** Writes a state address or a timer's name, after its length. */
  private void writeName(int number, byte[] key) {
    log.writeInt(NUMBER_BYTES + key.length);
    log.write(number >> Byte.SIZE);
    log.write(number);
    if (key.length > 0) {
      log.write(key, 0, key.length);
    }
  }

  private static byte[] address(int variable, byte[] key) {
    return ByteBuffer.allocate(NUMBER_BYTES + key.length).putChar((char) variable).put(key).array();
  }
}
