package io.streambox.beam.internal.status;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;

import java.util.concurrent.TimeUnit;
import org.junit.Test;

public class InputProgressTest {
  private final InputProgress progress = new InputProgress(error -> {});

  private Long secondsLeft(double fraction, long second) {
    return progress.at(fraction, TimeUnit.SECONDS.toNanos(second)).secondsLeft();
  }

  @Test
  public void theEstimateLeavesOutStartingUp() {
    assertNull(secondsLeft(0, 1));
    assertNull(secondsLeft(0.1, 100));
    assertNull(secondsLeft(0.1, 101));
    assertEquals(Long.valueOf(35), secondsLeft(0.3, 110));
    assertNull(secondsLeft(1, 150));
  }
}
