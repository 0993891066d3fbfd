package io.streambox.beam.internal.status;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.Test;

public class WaitingStepsTest {
  private final WaitingSteps steps = new WaitingSteps(/* parallelism= */ 2);

  /**
   * Returns the advice to the user that is logged over a minute, which is 600 samples, in which the
   * same threads are always waiting. {@code waiting} has the step of each thread that waits.
   */
  private List<String> logged(String... waiting) {
    return IntStream.range(0, 600)
        .mapToObj(sample -> steps.add(List.of(waiting)))
        .flatMap(List::stream)
        .toList();
  }

  @Test
  public void aStepInWhichMostThreadsWaitIsLoggedOnceAndShownUntilTheyStop() {
    List<String> logged = logged("Call", "Call");
    assertEquals(1, logged.size());
    assertTrue(
        logged.get(0), logged.get(0).matches("Step 'Call' is mostly waiting.*--parallelism.*"));
    assertEquals(logged, steps.advice());
    assertEquals(List.of(), logged());
    assertEquals(List.of(), steps.advice());
  }

  @Test
  public void twoStepsThatWaitOneAfterAnotherAreBothReported() {
    assertEquals(2, logged("Fetch", "Store").size());
  }

  @Test
  public void aStepInWhichOnlyHalfTheThreadsWaitIsNotReported() {
    assertEquals(List.of(), logged("Call"));
  }
}
