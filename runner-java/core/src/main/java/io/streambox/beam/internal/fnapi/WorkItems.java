package io.streambox.beam.internal.fnapi;

import com.google.common.base.Suppliers;
import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.bundle.RowCursor;
import io.streambox.beam.internal.codec.ByteSource;
import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.state.Mutations;
import io.streambox.beam.internal.state.StateVariable;
import io.streambox.beam.internal.state.WorkItem;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.apache.beam.model.fnexecution.v1.BeamFnApi.Elements;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.transforms.windowing.PaneInfo;
import org.apache.beam.sdk.util.construction.Timer;
import org.apache.beam.sdk.values.CausedByDrain;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.UnsafeByteOperations;
import org.joda.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * The work items of a stateful task that runs in a harness. It finds them by the key and window, or
 * the index, that the harness names, encodes the timers that fire, and records the timers that the
 * harness sets. Only the task's thread may use it.
 */
final class WorkItems {
  /** Identifies a work item by its encoded key and its window. */
  private record KeyAndWindow(ByteString key, BoundedWindow window) {}

  /** The stateful ParDo's coders, state variables and timer families. */
  private final StageDescription.Keyed keyed;

  private final Task task;
  private final Coder<Object> keyCoder;
  private final Coder<Timer<Object>> timerCoder;
  private final Mutations mutations;

  /**
   * The harness sets processing-time timers by the wall clock. If a TestStream controls processing
   * time, a timer is shifted by this much, so that it has the same delay on the TestStream's clock.
   */
  private final Supplier<Long> processingTimeShift;

  private final List<WorkItem> workItems = new ArrayList<>();

  /** The key and window of each work item, by its index. */
  private final List<KeyAndWindow> names = new ArrayList<>();

  /** This is filled on first use, since a harness that names indexes may never need it. */
  private final Map<KeyAndWindow, WorkItem> byName = new HashMap<>();

  /** The variables that have been used, by their work item's index and then their number. */
  private final @Nullable StateVariable[] variables;

  /**
   * Reads the task's work items. If the task has timers and no records, only its first {@code
   * maxTimers} work items are taken.
   */
  @SuppressWarnings("unchecked")
  WorkItems(StageDescription.Keyed keyed, Engine engine, Task task, int maxTimers)
      throws IOException {
    this.keyed = keyed;
    this.task = task;
    this.keyCoder = (Coder<Object>) keyed.keys();
    this.timerCoder = Timer.Coder.of(keyCoder, keyed.wireWindows());
    this.mutations = new Mutations(engine, task);
    this.processingTimeShift =
        Suppliers.memoize(
            () -> keyed.testStreamClock() ? task.processingTime() - System.currentTimeMillis() : 0);
    int maxWorkItems = task.inputs().isEmpty() ? maxTimers : Integer.MAX_VALUE;
    for (RowCursor rows = new RowCursor(task.workItems(), keyed.spans());
        workItems.size() < maxWorkItems && rows.advance(); ) {
      ByteSource key = rows.key();
      ByteString copied = UnsafeByteOperations.unsafeWrap(key.readNBytes(key.available()));
      names.add(new KeyAndWindow(copied, rows.metadata().onlyWindow()));
      workItems.add(new WorkItem(mutations, workItems.size(), rows.copyValue()));
    }
    this.variables = new StateVariable[workItems.size() * variableCount()];
  }

  WorkItem get(int index) {
    return workItems.get(index);
  }

  /** Returns the work items in the order of their input. Timers are sent one family at a time. */
  List<WorkItem> inHarnessOrder() {
    return timerCount() == 0
        ? workItems
        : workItems.stream()
            .sorted(Comparator.comparingInt(item -> Objects.requireNonNull(timerOf(item)).family()))
            .toList();
  }

  int variableCount() {
    return keyed.declarations().variables().size();
  }

  /** Returns how many work items were taken from a task of timers, or 0 if the task has records. */
  int timerCount() {
    return task.inputs().isEmpty() ? workItems.size() : 0;
  }

  /** Returns how many of the task's work items were not taken, and must be handed back. */
  int unsentCount() {
    return task.workItems().stream().mapToInt(Task.Input::rowCount).sum() - workItems.size();
  }

  /** Returns the number of the ParDo's timer families. */
  int familyCount() {
    return keyed.declarations().families().size();
  }

  StateVariable variable(ByteString key, ByteString window, String id) throws IOException {
    KeyAndWindow keyAndWindow =
        new KeyAndWindow(key, keyed.spans().windowCoder().decode(window.newInput()));
    int number = keyed.declarations().variables().indexOf(id);
    if (number < 0) {
      throw new HarnessException("The SDK harness asked for the unknown state '" + id + "'");
    }
    return variable(find(keyAndWindow).index(), number);
  }

  StateVariable variable(int index, int number) {
    int slot = index * variableCount() + Objects.checkIndex(number, variableCount());
    StateVariable variable = variables[slot];
    if (variable == null) {
      variable = get(index).variable(number);
      variables[slot] = variable;
    }
    return variable;
  }

  Coder<?> valueCoderOf(String mapStateId) {
    return Objects.requireNonNull(
        keyed.mapValues().get(mapStateId), () -> "The state '" + mapStateId + "' is not a map");
  }

  private WorkItem find(KeyAndWindow keyAndWindow) {
    if (byName.isEmpty()) {
      workItems.forEach(item -> byName.put(names.get(item.index()), item));
    }
    WorkItem workItem = byName.get(keyAndWindow);
    if (workItem == null) {
      throw new HarnessException(
          "The SDK harness named a key and window that are not in its bundle. Is the key's coder deterministic, and is the key left unchanged?");
    }
    return workItem;
  }

  /** Adds the timers that fire to the message, and ends each timer family's stream. */
  void addTimers(String instructionId, Elements.Builder message) throws IOException {
    for (int family = 0; family < familyCount(); family++) {
      String id = keyed.declarations().families().get(family).id();
      ByteString.Output encoded = ByteString.newOutput();
      for (WorkItem workItem : workItems) {
        WorkItem.TimerData timer = timerOf(workItem);
        if (timer != null && timer.family() == family) {
          KeyAndWindow name = names.get(workItem.index());
          Object key = keyCoder.decode(name.key().newInput());
          timerCoder.encode(
              Timer.of(
                  key,
                  timer.tag(),
                  List.of(name.window()),
                  Instant.ofEpochMilli(timer.time()),
                  Instant.ofEpochMilli(timer.hold()),
                  PaneInfo.NO_FIRING,
                  // Beam's timer coder has no field for this argument, so a harness cannot be told
                  // that a timer fires because of a drain.
                  CausedByDrain.NORMAL),
              encoded);
        }
      }
      Elements.Timers.Builder stream =
          Elements.Timers.newBuilder()
              .setInstructionId(instructionId)
              .setTransformId(keyed.transformId())
              .setTimerFamilyId(id);
      if (encoded.size() > 0) {
        message.addTimers(stream.setTimers(encoded.toByteString()));
      }
      message.addTimers(stream.clearTimers().setIsLast(true));
    }
  }

  /**
   * Returns the timer that the work item fires, or null if it has records instead. A window's
   * expiry is sent as a timer at the end of the window.
   */
  private WorkItem.@Nullable TimerData timerOf(WorkItem workItem) {
    BoundedWindow window = names.get(workItem.index()).window();
    long end = Math.min(window.maxTimestamp().getMillis(), EventTime.MAX);
    return switch (workItem.purpose()) {
      case RECORDS -> null;
      case EXPIRY ->
          new WorkItem.TimerData(familyNumber(keyed.declarations().expiryFamily()), "", end, end);
      case EVENT_TIMER, PROCESSING_TIMER -> workItem.timer();
    };
  }

  private int familyNumber(String id) {
    for (int family = 0; family < familyCount(); family++) {
      if (keyed.declarations().families().get(family).id().equals(id)) {
        return family;
      }
    }
    throw new HarnessException("The SDK harness set the unknown timer '" + id + "'");
  }

  void setTimers(Elements.Timers stream) throws IOException {
    int family = familyNumber(stream.getTimerFamilyId());
    for (InputStream in = stream.getTimers().newInput(); in.available() > 0; ) {
      Timer<Object> timer = timerCoder.decode(in);
      ByteString.Output key = ByteString.newOutput();
      keyCoder.encode(timer.getUserKey(), key);
      for (BoundedWindow window : timer.getWindows()) {
        WorkItem workItem = find(new KeyAndWindow(key.toByteString(), window));
        if (timer.getClearBit()) {
          workItem.clearTimer(family, timer.getDynamicTimerTag());
        } else {
          long time = Objects.requireNonNull(timer.getFireTimestamp()).getMillis();
          long hold = Objects.requireNonNull(timer.getHoldTimestamp()).getMillis();
          setTimer(
              workItem, new WorkItem.TimerData(family, timer.getDynamicTimerTag(), time, hold));
        }
      }
    }
  }

  /** Sets a timer at the time that the harness gave. */
  void setTimer(WorkItem workItem, WorkItem.TimerData timer) {
    TimeDomain domain = keyed.declarations().families().get(timer.family()).domain();
    long shift = domain == TimeDomain.PROCESSING_TIME ? processingTimeShift.get() : 0;
    long time = Math.max(timer.time() + shift, EventTime.MIN);
    workItem.setTimer(
        domain, new WorkItem.TimerData(timer.family(), timer.tag(), time, timer.hold()));
  }

  /** Sends the buffered changes to state and timers to the engine. */
  void flush() {
    mutations.flush();
  }
}
