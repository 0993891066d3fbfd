package io.streambox.beam.internal.engine;

import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.Plan;
import org.junit.Test;

public class EngineExceptionTest {
  @Test
  public void theEnginesMessageKeepsAnEmoji() {
    // The plan is invalid, since its node is of no kind, and the engine's error names that node. An
    // emoji tests the conversion because JNI's modified UTF-8 encodes it differently from UTF-8.
    Plan plan =
        Plan.newBuilder()
            .setVersion(Plan.Version.CURRENT)
            .setThreads(1)
            .setKeyGroups(1)
            .setMemoryBudgetBytes(1 << 20)
            .addNodes(Node.newBuilder().setName("Count 🍎 and pears"))
            .build();
    String message =
        assertThrows(EngineException.class, () -> new EmbeddedEngine(plan)).getMessage();
    assertTrue(message, message.contains("'Count 🍎 and pears'"));
  }
}
