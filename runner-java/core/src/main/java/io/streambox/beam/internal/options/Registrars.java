package io.streambox.beam.internal.options;

import io.streambox.beam.StreamBoxOptions;
import io.streambox.beam.StreamBoxRunner;
import io.streambox.beam.internal.beam.job.BeamClasses;
import java.util.List;
import org.apache.beam.sdk.PipelineRunner;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.options.PipelineOptionsRegistrar;
import org.apache.beam.sdk.runners.PipelineRunnerRegistrar;

/** The services through which Beam finds the runner and its flags. */
public final class Registrars {
  private Registrars() {}

  /** Makes {@code --runner=StreamBoxRunner} work. */
  public static final class Runner implements PipelineRunnerRegistrar {
    @Override
    public Iterable<Class<? extends PipelineRunner<?>>> getPipelineRunners() {
      return List.of(StreamBoxRunner.class);
    }
  }

  /**
   * Registers StreamBox's flags. It also registers the Flink runner's flags that StreamBox reads,
   * unless that runner is present to do so.
   */
  public static final class Options implements PipelineOptionsRegistrar {
    @Override
    public Iterable<Class<? extends PipelineOptions>> getPipelineOptions() {
      return BeamClasses.hasFlinkRunner()
          ? List.of(StreamBoxOptions.class)
          : List.of(StreamBoxOptions.class, FlinkNamedOptions.class);
    }
  }
}
