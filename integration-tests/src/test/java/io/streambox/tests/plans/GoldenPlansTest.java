package io.streambox.tests.plans;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/**
 * Core, schema, SQL and row pipelines keep their stored plans, with user code compiled into stages
 * and with it in an SDK harness. The modules in benchmarks and integration-tests/parity have golden
 * plans of their own.
 */
@RunWith(Parameterized.class)
public class GoldenPlansTest {
  private static final Path FOLDER = Path.of("src/test/resources/plans");

  /** The steps of a pipeline, and the name of its file of plans. */
  record Case(String name, Consumer<Pipeline> steps) {
    @Override
    public String toString() {
      return name;
    }
  }

  @Parameterized.Parameter public Case tested;

  @Parameterized.Parameters(name = "{0}")
  public static List<Case> cases() {
    return Stream.of(CoreCases.all(), RowCases.all(), SqlCases.all())
        .flatMap(List::stream)
        .toList();
  }

  @Test
  public void hasItsStoredPlan() throws IOException {
    new GoldenPlan(FOLDER, tested.name())
        .add("auto", this::run)
        .add("fnapi", this::run, GoldenPlan.FN_API)
        .check();
  }

  private void run(String[] flags) {
    Pipeline pipeline = Pipeline.create(PipelineOptionsFactory.fromArgs(flags).create());
    tested.steps().accept(pipeline);
    pipeline.run();
  }
}
