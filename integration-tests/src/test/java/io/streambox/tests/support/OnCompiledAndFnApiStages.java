package io.streambox.tests.support;

import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.values.PCollection;
import org.junit.Rule;
import org.junit.rules.Timeout;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/** The base of tests that run once on compiled stages and once over the Fn API. */
@RunWith(Parameterized.class)
public abstract class OnCompiledAndFnApiStages {
  @Rule public final Timeout timeout = Timeout.seconds(300);

  /** Where user code should run, in the words of {@code --streamboxExplain}. */
  @Parameterized.Parameter public String where;

  @Parameterized.Parameters(name = "{0}")
  public static List<String> modes() {
    return List.of("compiled", "fnapi");
  }

  protected final String[] flags(String... others) {
    String mode = where.equals("fnapi") ? Runs.FN_API : "--streamboxStages=auto";
    return Stream.concat(Stream.of(mode), Stream.of(others)).toArray(String[]::new);
  }

  protected final <T> Runs.Run<T> run(Function<Pipeline, PCollection<T>> query, String... others) {
    return Runs.onStreamBox(query, flags(others)).assertUserCodeRan(where);
  }
}
