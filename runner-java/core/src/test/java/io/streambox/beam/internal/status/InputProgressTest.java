package io.streambox.beam.internal.status;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;

import java.util.concurrent.TimeUnit;
import org.junit.Test;

public class InputProgressTest {
  private final InputProgress progress = new InputProgress(error -> {});

  /**
   * Reports that this fraction of the input had been read at this second, and returns the estimate
   * of the time left, or null if there is none.
   */
  private Long secondsLeft(double fraction, long second) {
    return progress.at(fraction, TimeUnit.SECONDS.toNanos(second)).secondsLeft();
  }

  @Test
  public void theEstimateLeavesOutStartingUp() {
    assertNull(secondsLeft(0, 1));
    assertNull(secondsLeft(0.1, 100));
    assertNull(secondsLeft(0.1, 101));
    // Since the first progress, at second 100, 0.2 has been read in 10 s. So the other 0.7 takes
    // 35 s.
    assertEquals(Long.valueOf(35), secondsLeft(0.3, 110));
    assertNull(secondsLeft(1, 150));
  }
}
