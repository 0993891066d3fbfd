package io.streambox.tests.parity;

import static org.junit.Assert.assertEquals;

import io.streambox.tests.parity.Case.Mode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.io.Read;
import org.apache.beam.sdk.io.TextIO;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.transforms.WithTimestamps;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.GlobalWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.PBegin;
import org.apache.beam.sdk.values.PCollection;
import org.joda.time.Duration;

/**
 * One run of a {@link Case}, which is a program whose output is compared between runners: where it
 * reads, where it writes, and its flags.
 */
final class Job {
  static final Duration WINDOW = Duration.standardHours(1);

  final Mode mode;
  private final Path folder;
  private final List<String> runnerFlags;

  /** Whether the pipeline gets the steps that pause it where a test is to kill it. */
  private final boolean hasKillPoints;

  private Pipeline pipeline;

  /** A job that resumes another is given the same folder. */
  Job(Mode mode, Path folder, List<String> runnerFlags, boolean hasKillPoints) {
    this.mode = mode;
    this.folder = folder;
    this.runnerFlags = runnerFlags;
    this.hasKillPoints = hasKillPoints;
  }

  List<String> flags() {
    List<String> flags = new ArrayList<>(runnerFlags);
    if (mode == Mode.STREAMING) {
      flags.add("--streaming");
    }
    return flags;
  }

  /** Returns a name for the table or topic that the job writes. */
  String id() {
    return folder.getFileName().toString();
  }

  Path output() {
    return folder.resolve("output");
  }

  /** Returns the path prefix of the job's output files. */
  String prefix() {
    return output().resolve("part").toString();
  }

  Pipeline pipeline() {
    return pipeline;
  }

  /** Applies a source that has a record for each of the {@link Events}. */
  <T> PCollection<T> read(PTransform<PBegin, PCollection<T>> source) {
    PCollection<T> records = pipeline.apply("Read", source);
    return hasKillPoints ? KillPoints.afterSource(records) : records;
  }

  /** The {@link Events} with their timestamps, from files in batch and otherwise as a stream. */
  PCollection<String> events() {
    return mode == Mode.BATCH
        ? read(TextIO.read().from(Inputs.eventFiles())).apply(WithTimestamps.of(Events::time))
        : read(Read.from(new EventStream()));
  }

  /**
   * Returns the events in fixed windows. An allowed lateness of zero is the default, but {@code
   * Wait.on} refuses windows that do not state it.
   */
  PCollection<String> windowedEvents() {
    return events()
        .apply(Window.<String>into(FixedWindows.of(WINDOW)).withAllowedLateness(Duration.ZERO));
  }

  /** Writes to {@link #output} with the defaults, and with a set of files for each window. */
  void write(PCollection<String> lines) {
    TextIO.Write write = TextIO.write().to(prefix());
    boolean windowed =
        mode == Mode.STREAMING
            || !(lines.getWindowingStrategy().getWindowFn() instanceof GlobalWindows);
    lines.apply("Write", windowed ? write.withWindowedWrites() : write);
  }

  void runPipeline(Consumer<Job> steps) throws Exception {
    pipeline =
        Pipeline.create(PipelineOptionsFactory.fromArgs(flags().toArray(String[]::new)).create());
    steps.accept(this);
    if (hasKillPoints) {
      KillPoints.afterFileSinks(pipeline);
    }
    PipelineResult result = pipeline.run();
    try {
      assertEquals(PipelineResult.State.DONE, result.waitUntilFinish());
    } finally {
      // A test that has timed out must not leave its job running beside the next.
      if (!result.getState().isTerminal()) {
        result.cancel();
      }
    }
  }
}
