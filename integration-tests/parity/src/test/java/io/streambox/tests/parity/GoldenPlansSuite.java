package io.streambox.tests.parity;

import io.streambox.tests.parity.Case.Mode;
import io.streambox.tests.plans.GoldenPlan;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.junit.AfterClass;
import org.junit.BeforeClass;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/**
 * Each of {@link ParitySuite}'s programs, or cases, keeps its stored plan. No case is run, and no
 * server is started.
 */
@RunWith(Parameterized.class)
public class GoldenPlansSuite {
  private static final Path FOLDER = Path.of("integration-tests/parity/src/test/resources/plans");

  /** The cases that cannot be built without the libraries in the Maven profile {@code full}. */
  private static final String NEED_FULL_PROFILE = "ParquetIO.*|LeaderBoard.*|WindowedWordCount";

  @Parameterized.Parameter public String name;

  /**
   * Without a pattern in {@code streambox.cases}, integration-tests/parity/run runs only a sample
   * of the suite, and builds it without the profile {@code full}.
   */
  @Parameterized.Parameters(name = "{0}")
  public static List<String> names() {
    boolean isSample = System.getProperty("streambox.cases", "").isEmpty();
    return Case.all().stream()
        .map(each -> each.name)
        .filter(name -> !(isSample && name.matches(NEED_FULL_PROFILE)))
        .toList();
  }

  @BeforeClass
  public static void planOnly() {
    Fixtures.setPlanOnly(true);
  }

  @AfterClass
  public static void allowRuns() {
    Fixtures.setPlanOnly(false);
  }

  @Test
  public void hasItsStoredPlan() throws IOException {
    Case tested = Case.named(name);
    GoldenPlan plans = new GoldenPlan(FOLDER, name);
    for (Mode mode : tested.modes) {
      plans.add(
          mode.name().toLowerCase(Locale.ROOT),
          flags ->
              tested.program.run(
                  new Job(mode, Path.of("/planned"), List.of(flags), /* hasKillPoints= */ false)));
    }
    // TfIdf names a step after each document's path, and takes the documents in no fixed order.
    plans.check(plan -> plan.replaceAll("\\([^()]*\\.txt\\)", "(DOCUMENT)"));
  }
}
