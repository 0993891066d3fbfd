package io.streambox.beam.internal.step;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.state.WorkItem;
import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.transforms.reflect.DoFnSignature;
import org.jspecify.annotations.Nullable;

/** One thread's instance of a stateful ParDo. It is the first step of its stage. */
final class StatefulSteps implements Receiver {
  private final DoFnInstance instance;
  private final Receiver elements;

  StatefulSteps(DoFnInstance instance, Receiver elements) {
    this.instance = instance;
    this.elements = elements;
  }

  /** For a caller that wants the call site to itself. */
  Receiver elements() {
    return elements;
  }

  @Override
  public void accept(@Nullable Object value, long timestamp, Metadata metadata) {
    elements.accept(value, timestamp, metadata);
  }

  /**
   * Calls the DoFn, unless the work item is for records. {@code metadata} has the work item's
   * window.
   */
  void begin(
      Task task,
      WorkItem workItem,
      @Nullable Object key,
      Metadata metadata,
      long windowMaxTimestamp) {
    instance.keyed().begin(task, workItem, key, windowMaxTimestamp);
    instance.window = metadata.window();
    if (workItem.purpose() == WorkItem.Purpose.RECORDS) {
      return;
    }
    Metadata ofCall =
        workItem.isCausedByDrain() ? metadata.with(Metadata.Extras.DRAINED) : metadata;
    try {
      instance.context.enter();
      if (workItem.purpose() == WorkItem.Purpose.EXPIRY) {
        long end = Math.min(windowMaxTimestamp, EventTime.MAX);
        instance.invoker.invokeOnWindowExpiration(
            new TimerCall(instance, ofCall, end, end, TimeDomain.EVENT_TIME, ""));
      } else {
        fire(workItem, ofCall);
      }
    } catch (Throwable e) {
      throw instance.context.fail(e);
    }
  }

  private void fire(WorkItem workItem, Metadata metadata) {
    WorkItem.Alarm alarm = workItem.alarm();
    TimeDomain domain =
        workItem.purpose() == WorkItem.Purpose.EVENT_TIMER
            ? TimeDomain.EVENT_TIME
            : TimeDomain.PROCESSING_TIME;
    String id = instance.keyed().familyId(alarm.family());
    boolean isFamily = id.startsWith(DoFnSignature.TimerFamilyDeclaration.PREFIX);
    String tag = isFamily ? alarm.tag() : id;
    instance.invoker.invokeOnTimer(
        tag,
        isFamily ? id : "",
        new TimerCall(instance, metadata, alarm.hold(), alarm.time(), domain, tag));
  }

  void end() {
    try {
      instance.keyed().end();
    } catch (Throwable e) {
      throw instance.context.fail(e);
    }
  }
}
