package io.streambox.benchmarks.jobs;

import static org.junit.Assert.assertEquals;

import io.streambox.benchmarks.workloads.SpillCase;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/**
 * Each {@link SpillCase} is a pipeline that must hold all of its input at once. With input of ten
 * times its budget it still gives the right sum, which the job checks.
 */
@RunWith(Parameterized.class)
public class SpillJobSuite {
  private static final int BUDGET_MIB = 16;

  @Rule public final Timeout timeout = Timeout.seconds(300);
  @Rule public final TemporaryFolder folder = new TemporaryFolder();
  @Parameterized.Parameter public SpillCase each;

  @Parameterized.Parameters(name = "{0}")
  public static SpillCase[] cases() {
    return SpillCase.values();
  }

  @Test
  public void finishesAndLeavesNothingOnDisk() throws IOException {
    File spilled = folder.newFolder();
    List<String> flags = new ArrayList<>(each.flags(folder.newFolder().toPath()));
    Collections.addAll(
        flags,
        "--runner=StreamBoxRunner",
        "--streamboxMemory=" + BUDGET_MIB + "m",
        "--streamboxSpillDir=" + spilled,
        "--spillCase=" + each,
        "--spilledRecords=" + ((10L * BUDGET_MIB) << 20) / SpillCase.BYTES_PER_RECORD);
    SpillJob.main(flags.toArray(String[]::new));
    assertEquals(List.of(), List.of(spilled.list()));
  }
}
