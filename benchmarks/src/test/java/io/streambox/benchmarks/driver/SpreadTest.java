package io.streambox.benchmarks.driver;

import static org.junit.Assert.assertEquals;

import java.util.List;
import org.junit.Test;

public final class SpreadTest {
  @Test
  public void takesTheMedianOfOddAndEvenCounts() {
    // A Spread is (median, min, max).
    assertEquals(new Spread(4, 4, 4), Spread.of(List.of(4), n -> n));
    assertEquals(new Spread(2, 1, 9), Spread.of(List.of(9, 1, 2), n -> n));
    assertEquals(new Spread(3, 1, 9), Spread.of(List.of(9, 4, 1, 2), n -> n));
  }
}
