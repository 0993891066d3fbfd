package io.streambox.benchmarks.driver;

import static org.junit.Assert.assertEquals;

import org.junit.Test;

public final class MachineTest {
  @Test
  public void choosesOnlyCpusThatAreAllowed() {
    assertEquals("2,3,8,10", Machine.firstCpus("2-3,8,10-63", 4));
  }
}
