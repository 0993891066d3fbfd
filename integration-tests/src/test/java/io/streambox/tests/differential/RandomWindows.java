package io.streambox.tests.differential;

import java.util.Collection;
import java.util.List;
import java.util.Random;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.transforms.windowing.AfterAll;
import org.apache.beam.sdk.transforms.windowing.AfterEach;
import org.apache.beam.sdk.transforms.windowing.AfterFirst;
import org.apache.beam.sdk.transforms.windowing.AfterPane;
import org.apache.beam.sdk.transforms.windowing.AfterProcessingTime;
import org.apache.beam.sdk.transforms.windowing.AfterWatermark;
import org.apache.beam.sdk.transforms.windowing.DefaultTrigger;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.GlobalWindows;
import org.apache.beam.sdk.transforms.windowing.IntervalWindow;
import org.apache.beam.sdk.transforms.windowing.MergeOverlappingIntervalWindows;
import org.apache.beam.sdk.transforms.windowing.Never;
import org.apache.beam.sdk.transforms.windowing.PartitioningWindowFn;
import org.apache.beam.sdk.transforms.windowing.Repeatedly;
import org.apache.beam.sdk.transforms.windowing.Sessions;
import org.apache.beam.sdk.transforms.windowing.SlidingWindows;
import org.apache.beam.sdk.transforms.windowing.Trigger;
import org.apache.beam.sdk.transforms.windowing.Trigger.OnceTrigger;
import org.apache.beam.sdk.transforms.windowing.WindowFn;
import org.apache.beam.sdk.transforms.windowing.WindowMappingFn;
import org.joda.time.Duration;
import org.joda.time.Instant;

/** Draws the parts of a windowing strategy. */
final class RandomWindows {
  private final Random random;

  RandomWindows(Random random) {
    this.random = random;
  }

  private Duration millis(int least, int most) {
    return Duration.millis(random.nextInt(least, most + 1));
  }

  WindowFn<Object, ?> nonMerging() {
    return switch (random.nextInt(5)) {
      case 0 -> new GlobalWindows();
      case 1 -> SlidingWindows.of(millis(30, 60)).every(millis(15, 30)).withOffset(millis(0, 9));
      case 2 -> new UsersFixedWindows(millis(20, 60));
      default -> FixedWindows.of(millis(20, 60)).withOffset(millis(0, 9));
    };
  }

  WindowFn<Object, ?> any() {
    return switch (random.nextInt(6)) {
      case 0, 1 -> Sessions.withGapDuration(millis(5, 30));
      case 2 -> new UsersSessions(millis(5, 30));
      default -> nonMerging();
    };
  }

  Duration lateness() {
    return random.nextInt(3) == 0 ? Duration.ZERO : millis(1, 60);
  }

  /**
   * Draws a trigger. Beam refuses any trigger that may finish before its window expires. Two more
   * kinds are left out because the DirectRunner departs from the Beam model. It does not reset the
   * parts of a composite early or late trigger, which then fires on every element; and where
   * windows merge, it lets the later parts of an AfterEach count elements before their turn.
   */
  Trigger trigger(WindowFn<?, ?> windowFn) {
    boolean hasEnd = !(windowFn instanceof GlobalWindows);
    return switch (random.nextInt(windowFn.isNonMerging() ? 10 : 8)) {
      case 0 -> hasEnd ? DefaultTrigger.of() : Never.ever();
      case 1 -> Never.ever();
      case 2 -> AfterWatermark.pastEndOfWindow().withLateFirings(once(0));
      case 3, 4 ->
          AfterWatermark.pastEndOfWindow().withEarlyFirings(once(0)).withLateFirings(once(0));
      case 5, 6 -> Repeatedly.forever(once(2));
      case 7 -> Repeatedly.forever(Repeatedly.forever(once(1)).orFinally(once(1)));
      case 8 ->
          AfterEach.inOrder(
              Repeatedly.forever(once(1)).orFinally(once(2)), Repeatedly.forever(once(1)));
      default -> Repeatedly.forever(AfterEach.inOrder(once(1), once(1)));
    };
  }

  /** Draws a trigger that fires once, with composite triggers nested at most this deep. */
  private OnceTrigger once(int depth) {
    return switch (random.nextInt(depth == 0 ? 3 : 5 + depth)) {
      case 0, 1, 5 -> AfterPane.elementCountAtLeast(random.nextInt(1, 4));
      case 2 -> AfterProcessingTime.pastFirstElementInPane().plusDelayOf(delay());
      case 3 -> AfterFirst.of(once(depth - 1), once(depth - 1));
      case 4 -> AfterAll.of(once(depth - 1), once(depth - 1));
      default -> AfterWatermark.pastEndOfWindow();
    };
  }

  /**
   * Draws a delay that ends halfway between two advances of the input's processing time, so that no
   * timer is due exactly at one.
   */
  Duration delay() {
    return Script.TICK.multipliedBy(random.nextInt(2)).plus(Script.TICK.dividedBy(2));
  }

  /** Like fixed windows, but not a class that the runner knows. */
  private static final class UsersFixedWindows
      extends PartitioningWindowFn<Object, IntervalWindow> {
    private final Duration size;

    UsersFixedWindows(Duration size) {
      this.size = size;
    }

    @Override
    public IntervalWindow assignWindow(Instant time) {
      long excess = Math.floorMod(time.getMillis(), size.getMillis());
      return new IntervalWindow(time.minus(Duration.millis(excess)), size);
    }

    @Override
    @SuppressWarnings("deprecation") // Still abstract.
    public boolean isCompatible(WindowFn<?, ?> other) {
      return other instanceof UsersFixedWindows same && same.size.equals(size);
    }

    @Override
    public Coder<IntervalWindow> windowCoder() {
      return IntervalWindow.getCoder();
    }
  }

  /** Like sessions, but not a class that the runner knows. */
  private static final class UsersSessions extends WindowFn<Object, IntervalWindow> {
    private final Duration gap;

    UsersSessions(Duration gap) {
      this.gap = gap;
    }

    @Override
    public Collection<IntervalWindow> assignWindows(AssignContext context) {
      return List.of(new IntervalWindow(context.timestamp(), gap));
    }

    @Override
    public void mergeWindows(MergeContext context) throws Exception {
      MergeOverlappingIntervalWindows.mergeWindows(context);
    }

    @Override
    @SuppressWarnings("deprecation") // Still abstract.
    public boolean isCompatible(WindowFn<?, ?> other) {
      return other instanceof UsersSessions same && same.gap.equals(gap);
    }

    @Override
    public Coder<IntervalWindow> windowCoder() {
      return IntervalWindow.getCoder();
    }

    @Override
    public WindowMappingFn<IntervalWindow> getDefaultWindowMappingFn() {
      throw new UnsupportedOperationException("Sessions cannot be side inputs");
    }
  }
}
