package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.bundle.WindowGrid;
import io.streambox.beam.internal.proto.Grid;
import io.streambox.beam.internal.proto.Windowing;
import org.apache.beam.model.pipeline.v1.RunnerApi;

/** Turns a windowing strategy into the engine's terms, refusing what the engine cannot do. */
final class Windowings {
  private Windowings() {}

  static Windowing forGrouping(Dataset input, RunnerApi.PTransform transform, Translation job) {
    if (input.strategy().getOutputTime() != RunnerApi.OutputTime.Enum.END_OF_WINDOW) {
      job.refuse(transform, "timestamp combiners other than END_OF_WINDOW");
    }
    return of(input, transform, "", job);
  }

  static Windowing forSideInput(Dataset input, RunnerApi.PTransform transform, Translation job) {
    return of(input, transform, " on a side input", job);
  }

  private static Windowing of(
      Dataset input, RunnerApi.PTransform transform, String where, Translation job) {
    RunnerApi.WindowingStrategy strategy = input.strategy();
    if (strategy.getMergeStatus() == RunnerApi.MergeStatus.Enum.NEEDS_MERGE) {
      job.refuse(transform, "merging windows, such as sessions" + where);
    }
    RunnerApi.Trigger trigger = strategy.getTrigger();
    if (!trigger.hasDefault() && !trigger.hasNever()) {
      job.refuse(transform, "triggers other than the default and Never" + where);
    } else if (trigger.hasDefault() && !input.bounded() && strategy.getAllowedLateness() > 0) {
      job.refuse(transform, "late panes (allowed lateness on unbounded input)" + where);
    }
    Windowing.Builder windowing =
        Windowing.newBuilder()
            .setClosingDelay(input.bounded() ? EventTime.FOREVER : lateness(input));
    WindowGrid grid = WindowGrid.of(input.windowFn());
    if (grid != null) {
      windowing.setGrid(
          Grid.newBuilder().setSize(grid.size()).setPeriod(grid.period()).setOffset(grid.offset()));
    }
    return windowing.build();
  }

  static long lateness(Dataset input) {
    return Math.min(input.strategy().getAllowedLateness(), EventTime.FOREVER);
  }
}
