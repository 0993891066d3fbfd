package io.streambox.tests.differential;

import static org.junit.Assert.assertTrue;

import io.streambox.tests.support.Runs;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/**
 * Random pipelines over a TestStream give what the DirectRunner gives, however they are run. Set
 * {@code streambox.seeds} for more pipelines, or {@code streambox.seed} to replay one.
 *
 * <p>{@code assertPlanHasStep} looks in EXPLAIN for a step, by where it runs, a part of its name
 * and a part of its description.
 */
@RunWith(Parameterized.class)
public class DifferentialTest {
  /** One way to run a pipeline. Its keys are either ordinary, or all have the same hash. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Way(Keys keys, String... flags) {}

  private static final List<Way> WAYS =
      List.of(
          new Way(Keys.ORDINARY),
          new Way(
              Keys.ORDINARY, "--parallelism=1", "--maxBundleSize=1", "--streamboxGrouping=sort"),
          new Way(Keys.ORDINARY, "--parallelism=16", "--streamboxGrouping=hash"),
          new Way(Keys.COLLIDING, "--parallelism=1", "--streamboxGrouping=hash"),
          new Way(
              Keys.COLLIDING, "--parallelism=16", "--maxBundleSize=1", "--streamboxGrouping=sort"),
          new Way(Keys.ORDINARY, Runs.FN_API));

  @Rule public final Timeout timeout = Timeout.seconds(300);
  @Parameterized.Parameter public int seed;

  @Parameterized.Parameters(name = "seed {0}")
  public static List<Integer> seeds() {
    Integer only = Integer.getInteger("streambox.seed");
    return only != null
        ? List.of(only)
        : IntStream.range(0, Integer.getInteger("streambox.seeds", 12)).boxed().toList();
  }

  @Test
  public void agreesWithTheDirectRunner() {
    RandomQuery query = RandomQuery.draw(seed);
    List<String> expected = query.describe(Runs.onDirectRunner(p -> query.addTo(p, Keys.ORDINARY)));
    for (Way way : WAYS) {
      Runs.Run<String> run = Runs.onStreamBox(p -> query.addTo(p, way.keys()), way.flags());
      assertSameLines(
          way.keys() + " keys, " + List.of(way.flags()) + "\n" + query,
          expected,
          query.describe(run.outputs()));
      run.assertPlanHasStep("native", RandomQuery.SUBJECT, "");
      run.assertUserCodeRan(List.of(way.flags()).contains(Runs.FN_API) ? "fnapi" : "compiled");
    }
  }

  private static void assertSameLines(String context, List<String> expected, List<String> actual) {
    List<String> missing = new ArrayList<>(expected);
    List<String> extra = new ArrayList<>(actual);
    actual.forEach(missing::remove);
    expected.forEach(extra::remove);
    assertTrue(
        "missing:\n"
            + String.join("\n", missing)
            + "\nextra:\n"
            + String.join("\n", extra)
            + "\n"
            + context,
        missing.isEmpty() && extra.isEmpty());
  }
}
