package io.streambox.tests.recovery;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.streambox.beam.internal.job.Job;
import io.streambox.tests.support.Runs;
import java.io.File;
import java.io.FileOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.io.TextIO;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.state.Timer;
import org.apache.beam.sdk.state.TimerSpec;
import org.apache.beam.sdk.state.TimerSpecs;
import org.apache.beam.sdk.state.ValueState;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.Max;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Reshuffle;
import org.apache.beam.sdk.transforms.Values;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;

/**
 * Snapshots of a job whose last step has many minutes of work waiting. Each test takes some
 * checkpoints, stops the job with a savepoint, and finishes it at full speed. A snapshot that
 * waited for the backlog would time out.
 */
public class SlowStepTest {
  private static final String COMPILED = "--streamboxStages=auto";
  private static final int COUNT = 50_000;
  private static final Queue<Long> SEEN = new ConcurrentLinkedQueue<>();
  private static final AtomicBoolean IS_SLOW = new AtomicBoolean();

  @Rule public final Timeout timeout = Timeout.seconds(200);
  @Rule public final TemporaryFolder temporary = new TemporaryFolder();

  private static void see(long number) throws InterruptedException {
    if (IS_SLOW.get()) {
      Thread.sleep(20);
    }
    SEEN.add(number);
  }

  private static final class SinkFn extends DoFn<Long, Void> {
    @ProcessElement
    public void process(@Element Long number) throws InterruptedException {
      see(number);
    }
  }

  @SuppressWarnings("UnusedVariable") // Beam finds the specs by reflection.
  private static final class StatefulSinkFn extends DoFn<KV<Long, Long>, Void> {
    @StateId("last")
    private final StateSpec<ValueState<Long>> lastSpec = StateSpecs.value();

    @ProcessElement
    public void process(@Element KV<Long, Long> pair, @StateId("last") ValueState<Long> last)
        throws InterruptedException {
      last.write(pair.getValue());
      see(pair.getValue());
    }
  }

  private static Job start(Consumer<Pipeline> steps, String... flags) {
    Pipeline pipeline = Runs.pipeline(flags);
    steps.accept(pipeline);
    return (Job) pipeline.run();
  }

  private void assertEachIsSeenOnceAcrossASnapshot(Consumer<Pipeline> steps) throws Exception {
    assertEachIsSeenOnceAcrossASnapshot(COMPILED, steps);
    assertEachIsSeenOnceAcrossASnapshot(Runs.FN_API, steps);
  }

  private void assertEachIsSeenOnceAcrossASnapshot(String stages, Consumer<Pipeline> steps)
      throws Exception {
    SEEN.clear();
    IS_SLOW.set(true);
    Job slow =
        start(
            steps,
            stages,
            "--streamboxCheckpointDir=" + temporary.newFolder(),
            "--checkpointingInterval=50");
    Path savepoint;
    try {
      Runs.await(() -> !SEEN.isEmpty());
      long before = slow.status().run().snapshots().checkpoints();
      Runs.await(() -> slow.status().run().snapshots().checkpoints() >= before + 2);
      savepoint = slow.savepoint(temporary.getRoot().toPath(), /* stops= */ true).get();
      assertEquals(PipelineResult.State.CANCELLED, slow.waitUntilFinish());
    } finally {
      slow.cancel();
    }
    assertTrue(SEEN.size() + " were seen first", SEEN.size() < COUNT / 10);
    IS_SLOW.set(false);
    assertEquals(
        PipelineResult.State.DONE,
        start(steps, stages, "--savepointPath=" + savepoint).waitUntilFinish());
    assertEquals(COUNT, SEEN.size());
    assertEquals(COUNT, Set.copyOf(SEEN).size());
  }

  private static PCollection<Long> numbers(Pipeline pipeline) {
    return pipeline.apply(GenerateSequence.from(0).to(COUNT));
  }

  private static PCollection<KV<Long, Long>> pairs(Pipeline pipeline, long keys) {
    return numbers(pipeline)
        .apply(WithKeys.of((Long number) -> number % keys).withKeyType(TypeDescriptors.longs()));
  }

  @Test
  public void afterABoundedSource() throws Exception {
    assertEachIsSeenOnceAcrossASnapshot(
        pipeline -> numbers(pipeline).apply(ParDo.of(new SinkFn())));
  }

  /**
   * This runs only on compiled stages, since a harness cannot say how far into such a file it is.
   */
  @Test
  public void afterAFileThatCannotBeSplit() throws Exception {
    File file = temporary.newFile("numbers.gz");
    try (PrintStream out =
        new PrintStream(
            new GZIPOutputStream(new FileOutputStream(file)), false, StandardCharsets.UTF_8)) {
      IntStream.range(0, COUNT).forEach(out::println);
    }
    assertEachIsSeenOnceAcrossASnapshot(
        COMPILED,
        pipeline ->
            pipeline
                .apply(TextIO.read().from(file.getPath()))
                .apply("Parse", MapElements.into(TypeDescriptors.longs()).via(Long::valueOf))
                .apply(ParDo.of(new SinkFn())));
  }

  @Test
  public void afterAFileWithAHeader() throws Exception {
    File file = temporary.newFile("numbers");
    try (PrintStream out = new PrintStream(file, StandardCharsets.UTF_8)) {
      out.println("title\nheader");
      IntStream.range(0, COUNT).forEach(out::println);
    }
    assertEachIsSeenOnceAcrossASnapshot(
        pipeline ->
            pipeline
                .apply(TextIO.read().from(file.getPath()).withSkipHeaderLines(2))
                .apply("Parse", MapElements.into(TypeDescriptors.longs()).via(Long::valueOf))
                .apply(ParDo.of(new SinkFn())));
  }

  @Test
  public void afterAStreamAndAReshuffle() throws Exception {
    // The source gives the numbers below the gate's limit, and ends there if the gate says so.
    CountingSource.Gate gate = CountingSource.newGate("slow");
    gate.limit.set(COUNT);
    gate.ends = true;
    assertEachIsSeenOnceAcrossASnapshot(
        pipeline ->
            pipeline
                .apply(CountingSource.read("slow"))
                .apply(Reshuffle.viaRandomKey())
                .apply(ParDo.of(new SinkFn())));
  }

  @Test
  public void afterAGrouping() throws Exception {
    assertEachIsSeenOnceAcrossASnapshot(
        pipeline ->
            pairs(pipeline, COUNT)
                .apply(Max.longsPerKey())
                .apply(Values.create())
                .apply(ParDo.of(new SinkFn())));
  }

  @Test
  public void withState() throws Exception {
    assertEachIsSeenOnceAcrossASnapshot(
        pipeline -> pairs(pipeline, 7).apply(ParDo.of(new StatefulSinkFn())));
  }

  @SuppressWarnings("UnusedVariable") // Beam finds the specs by reflection.
  private static final class TimedSinkFn extends DoFn<KV<Long, Long>, Void> {
    @TimerId("end")
    private final TimerSpec endSpec = TimerSpecs.timer(TimeDomain.EVENT_TIME);

    @ProcessElement
    public void process(BoundedWindow window, @TimerId("end") Timer end) {
      end.set(window.maxTimestamp());
    }

    @OnTimer("end")
    public void flush(@Key Long number) throws InterruptedException {
      see(number);
    }
  }

  @Test
  public void inTimers() throws Exception {
    assertEachIsSeenOnceAcrossASnapshot(
        pipeline -> pairs(pipeline, COUNT).apply(ParDo.of(new TimedSinkFn())));
  }
}
