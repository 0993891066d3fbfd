package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.bundle.WindowAssigner;
import io.streambox.beam.internal.proto.AssignerSpec;
import io.streambox.beam.internal.proto.Trigger;
import io.streambox.beam.internal.proto.TriggeredGrouping;
import io.streambox.beam.internal.proto.Windowing;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.transforms.windowing.Sessions;

/** Turns a windowing strategy into the engine's terms. */
final class Windowings {
  private Windowings() {}

  /** Whether each window has one pane, which holds all that came before the window closed. */
  static boolean firesOnce(Dataset input) {
    RunnerApi.Trigger trigger = input.strategy().getTrigger();
    return trigger.hasNever()
        || firesOnlyOnTime(trigger)
        || (trigger.hasDefault() && (input.bounded() || input.allowedLateness() == 0));
  }

  private static boolean firesOnlyOnTime(RunnerApi.Trigger trigger) {
    RunnerApi.Trigger.AfterEndOfWindow parts = trigger.getAfterEndOfWindow();
    return trigger.hasAfterEndOfWindow() && !parts.hasEarlyFirings() && !parts.hasLateFirings();
  }

  /** For a node that fires each window as it closes. */
  static Windowing closing(Dataset input) {
    long delay = firesOnlyOnTime(input.strategy().getTrigger()) ? 0 : input.allowedLateness();
    return withDelay(input, input.bounded() ? EventTime.FOREVER : delay);
  }

  /** For a node that keeps each window until it expires. */
  static Windowing expiring(Dataset input) {
    return withDelay(input, input.allowedLateness());
  }

  private static Windowing withDelay(Dataset input, long allowedLateness) {
    Windowing.Builder windowing = Windowing.newBuilder().setAllowedLateness(allowedLateness);
    WindowAssigner assigner = WindowAssigner.of(input.windowFn());
    if (assigner != null && assigner.sessions()) {
      windowing.setSessionGap(assigner.size());
    } else if (assigner != null) {
      windowing.setAssigner(describe(assigner));
    }
    return windowing.build();
  }

  static AssignerSpec describe(WindowAssigner assigner) {
    return AssignerSpec.newBuilder()
        .setSize(assigner.size())
        .setPeriod(assigner.period())
        .setOffset(assigner.offset())
        .build();
  }

  static TriggeredGrouping.Builder triggered(Dataset input) {
    RunnerApi.WindowingStrategy strategy = input.strategy();
    TriggeredGrouping.Merging merging =
        input.windowFn() instanceof Sessions
            ? TriggeredGrouping.Merging.OVERLAPPING
            : TriggeredGrouping.Merging.BY_HOST;
    return TriggeredGrouping.newBuilder()
        .setWindowing(expiring(input))
        .setBounded(input.bounded())
        .setMerging(input.windowsMerge() ? merging : TriggeredGrouping.Merging.NONE)
        .setTrigger(translate(strategy.getTrigger()))
        .setOutputTime(
            switch (strategy.getOutputTime()) {
              case EARLIEST_IN_PANE -> TriggeredGrouping.OutputTime.EARLIEST;
              case LATEST_IN_PANE -> TriggeredGrouping.OutputTime.LATEST;
              default -> TriggeredGrouping.OutputTime.END_OF_WINDOW;
            })
        .setAccumulates(
            strategy.getAccumulationMode() == RunnerApi.AccumulationMode.Enum.ACCUMULATING)
        .setEmitsEmptyOnTimePane(
            strategy.getOnTimeBehavior() != RunnerApi.OnTimeBehavior.Enum.FIRE_IF_NONEMPTY)
        .setEmitsEmptyLastPane(
            strategy.getClosingBehavior() == RunnerApi.ClosingBehavior.Enum.EMIT_ALWAYS);
  }

  /** Whether a grouping must see each element, and not just some that have been combined. */
  static boolean needsEachElement(Dataset input) {
    return input.windowsMerge()
        || input.strategy().getOutputTime() != RunnerApi.OutputTime.Enum.END_OF_WINDOW
        || countsElements(translate(input.strategy().getTrigger()));
  }

  private static boolean countsElements(Trigger trigger) {
    return trigger.getElementCount() > 1
        || trigger.getPartsList().stream().anyMatch(Windowings::countsElements);
  }

  private static Trigger translate(RunnerApi.Trigger trigger) {
    return switch (trigger.getTriggerCase()) {
      case DEFAULT -> of(Trigger.Kind.DEFAULT, List.of());
      // Only a missing early trigger is unset.
      case NEVER, TRIGGER_NOT_SET -> of(Trigger.Kind.NEVER, List.of());
      case ALWAYS -> of(Trigger.Kind.ALWAYS, List.of());
      case ELEMENT_COUNT ->
          Trigger.newBuilder()
              .setKind(Trigger.Kind.ELEMENT_COUNT)
              .setElementCount(trigger.getElementCount().getElementCount())
              .build();
      case AFTER_PROCESSING_TIME, AFTER_SYNCHRONIZED_PROCESSING_TIME ->
          Trigger.newBuilder()
              .setKind(Trigger.Kind.PROCESSING_TIME)
              .addAllTimeSteps(
                  trigger.getAfterProcessingTime().getTimestampTransformsList().stream()
                      .map(Windowings::translate)
                      .toList())
              .build();
      case AFTER_END_OF_WINDOW -> {
        RunnerApi.Trigger.AfterEndOfWindow parts = trigger.getAfterEndOfWindow();
        yield of(
            Trigger.Kind.END_OF_WINDOW,
            parts.hasLateFirings()
                ? List.of(parts.getEarlyFirings(), parts.getLateFirings())
                : List.of(parts.getEarlyFirings()));
      }
      case REPEAT -> of(Trigger.Kind.REPEAT, List.of(trigger.getRepeat().getSubtrigger()));
      case AFTER_ALL -> of(Trigger.Kind.ALL, trigger.getAfterAll().getSubtriggersList());
      case AFTER_ANY -> of(Trigger.Kind.ANY, trigger.getAfterAny().getSubtriggersList());
      case AFTER_EACH -> of(Trigger.Kind.EACH, trigger.getAfterEach().getSubtriggersList());
      case OR_FINALLY ->
          of(
              Trigger.Kind.OR_FINALLY,
              List.of(trigger.getOrFinally().getMain(), trigger.getOrFinally().getFinally()));
    };
  }

  private static Trigger of(Trigger.Kind kind, List<RunnerApi.Trigger> parts) {
    return Trigger.newBuilder()
        .setKind(kind)
        .addAllParts(parts.stream().map(Windowings::translate).toList())
        .build();
  }

  private static Trigger.TimeStep translate(RunnerApi.TimestampTransform step) {
    return Trigger.TimeStep.newBuilder()
        .setDelay(Math.min(step.getDelay().getDelayMillis(), EventTime.FOREVER))
        .setPeriod(Math.min(step.getAlignTo().getPeriod(), EventTime.FOREVER))
        .setOffset(step.getAlignTo().getOffset())
        .build();
  }
}
