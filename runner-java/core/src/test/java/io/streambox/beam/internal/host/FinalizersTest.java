package io.streambox.beam.internal.host;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.util.ArrayList;
import java.util.List;
import org.junit.Test;

/**
 * Tests when finalizers are released. {@code assignTo} gives those that have been added so far to
 * the checkpoint with that id.
 */
public class FinalizersTest {
  private final Finalizers finalizers = new Finalizers();
  private final List<Long> ran = new ArrayList<>();

  private void add(int node, long task) {
    finalizers.add(node, task, () -> ran.add(task));
  }

  /** Runs the finalizers, and returns the ids of the tasks that they were added for. */
  private List<Long> run(List<Runnable> taken) {
    ran.clear();
    taken.forEach(Runnable::run);
    return ran;
  }

  @Test
  public void aCheckpointCoversOnlyTheTasksBeforeIt() {
    add(0, 1);
    finalizers.assignTo(7);
    add(0, 2);
    assertEquals(List.of(1L), run(finalizers.takeCoveredBy(7)));
    assertEquals(List.of(), run(finalizers.takeCoveredBy(7)));
    assertTrue(finalizers.hasUnassigned());
  }

  @Test
  public void aCheckpointAlsoCoversEarlierOnesThatFailedButNotLaterOnes() {
    for (long id = 1; id <= 3; id++) {
      add(0, 10 * id);
      finalizers.assignTo(id);
    }
    assertEquals(List.of(10L, 20L), run(finalizers.takeCoveredBy(2)));
    assertEquals(List.of(30L), run(finalizers.takeCoveredBy(3)));
  }

  @Test
  public void withoutCheckpointsEachNodeHasItsOwnLimit() {
    add(0, 1);
    add(1, 2);
    add(0, 3);
    add(0, 4);
    // Only tasks with ids below their node's limit are taken. The limit is 4 for node 0, and 2 for
    // node 1.
    assertEquals(List.of(1L, 3L), run(finalizers.takeUnassigned(node -> node == 0 ? 4 : 2)));
    assertEquals(List.of(2L, 4L), run(finalizers.takeUnassigned(node -> Long.MAX_VALUE)));
  }
}
