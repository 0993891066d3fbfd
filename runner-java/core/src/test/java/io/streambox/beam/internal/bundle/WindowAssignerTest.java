package io.streambox.beam.internal.bundle;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import java.util.List;
import java.util.Random;
import org.apache.beam.sdk.testing.WindowFnTestUtils;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.IntervalWindow;
import org.apache.beam.sdk.transforms.windowing.SlidingWindows;
import org.joda.time.Duration;
import org.junit.Test;

/**
 * Checks an assigner against Beam's WindowFns. It <i>covers</i> the timestamps to which the
 * WindowFn gives the same windows.
 */
public class WindowAssignerTest {
  @Test
  public void assignsWhatBeamAssigns() throws Exception {
    Random random = new Random(1);
    for (int round = 0; round < 2000; round++) {
      int period = random.nextInt(1, 20);
      SlidingWindows beam =
          SlidingWindows.of(Duration.millis(period + (long) random.nextInt(50)))
              .every(Duration.millis(period))
              .withOffset(Duration.millis(random.nextInt(period)));
      WindowAssigner assigner = WindowAssigner.of(beam);
      long time = random.nextInt(200);
      assertTrue(assigner.covers(time));
      List<IntervalWindow> windows = assigner.windowsOf(time);
      assertEquals(List.copyOf(WindowFnTestUtils.assignedWindows(beam, time)), windows);
      assertEquals(windows, assigner.windowsOf(assigner.sliceStart(time)));
      assertEquals(windows, assigner.windowsOf(assigner.sliceEnd(time) - 1));
      assertNotEquals(windows, assigner.windowsOf(assigner.sliceStart(time) - 1));
      assertNotEquals(windows, assigner.windowsOf(assigner.sliceEnd(time)));
    }
  }

  @Test
  public void leavesTheEndsOfTimeAndGapsToBeam() {
    WindowAssigner assigner = WindowAssigner.of(FixedWindows.of(Duration.millis(10)));
    assertFalse(assigner.covers(-1));
    assertFalse(assigner.covers(EventTime.END_OF_GLOBAL_WINDOW - 1));
    assertNull(WindowAssigner.of(SlidingWindows.of(Duration.millis(1)).every(Duration.millis(2))));
  }
}
