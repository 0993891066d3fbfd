package io.streambox.tests;

import static org.apache.beam.sdk.values.TypeDescriptors.strings;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.streambox.tests.support.OnCompiledAndFnApiStages;
import io.streambox.tests.support.Outputs;
import io.streambox.tests.support.QueueSource;
import io.streambox.tests.support.Runs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.coders.StringUtf8Coder;
import org.apache.beam.sdk.io.FileIO;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.io.Read;
import org.apache.beam.sdk.io.TextIO;
import org.apache.beam.sdk.testing.TestStream;
import org.apache.beam.sdk.transforms.Contextful;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Redistribute;
import org.apache.beam.sdk.transforms.Requirements;
import org.apache.beam.sdk.transforms.ToString;
import org.apache.beam.sdk.transforms.Values;
import org.apache.beam.sdk.transforms.View;
import org.apache.beam.sdk.transforms.windowing.AfterPane;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.Repeatedly;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionView;
import org.apache.beam.sdk.values.TimestampedValue;
import org.joda.time.Duration;
import org.joda.time.Instant;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/**
 * Beam's file sinks, with the sharding left to the runner.
 *
 * <p>Each test runs on compiled stages, and again over the Fn API. The inherited {@code where} says
 * which, and {@code flags()} selects it.
 */
public class FileWriteTest extends OnCompiledAndFnApiStages {
  private static final int COUNT = 20_000;
  private static final Duration MINUTE = Duration.standardMinutes(1);

  @Rule public final TemporaryFolder scratch = new TemporaryFolder();

  private Path out;

  @Before
  public void chooseFolder() throws IOException {
    out = scratch.newFolder().toPath();
  }

  /** The lines are spread in rotation over three minutes of event time. */
  private static PCollection<String> lines(Pipeline p) {
    return p.apply(
            GenerateSequence.from(0)
                .to(COUNT)
                .withTimestampFn(n -> Instant.ofEpochMilli(n % 3 * MINUTE.getMillis())))
        .apply(MapElements.into(strings()).via(String::valueOf));
  }

  private void write(Consumer<Pipeline> sink, String... moreFlags) {
    Pipeline pipeline = Runs.pipeline(flags(moreFlags));
    sink.accept(pipeline);
    assertEquals(PipelineResult.State.DONE, pipeline.run().waitUntilFinish());
  }

  /** Returns the names in the output folder, including any temporary folder that was left there. */
  private List<String> names() throws IOException {
    try (Stream<Path> files = Files.list(out)) {
      return files.map(file -> file.getFileName().toString()).sorted().toList();
    }
  }

  private void assertHasEachLineOnce(int files) throws IOException {
    assertEquals(names().toString(), files, names().size());
    List<Long> found = new ArrayList<>();
    for (String name : names()) {
      Files.readAllLines(out.resolve(name)).forEach(line -> found.add(Long.valueOf(line.strip())));
    }
    found.sort(null);
    assertEquals(COUNT, found.size());
    assertEquals(LongStream.range(0, COUNT).boxed().toList(), found);
  }

  @Test
  public void fileIoWritesEveryLine() throws IOException {
    write(p -> lines(p).apply(FileIO.<String>write().via(TextIO.sink()).to(out.toString())));
    assertHasEachLineOnce(1);
  }

  @Test
  public void eachDestinationGetsItsLines() throws IOException {
    write(
        p ->
            lines(p)
                .apply(
                    FileIO.<String, String>writeDynamic()
                        .by(line -> "to" + Long.parseLong(line) % 30)
                        .withDestinationCoder(StringUtf8Coder.of())
                        .via(TextIO.sink())
                        .to(out.toString())
                        .withNaming(name -> FileIO.Write.defaultNaming(name, ""))));
    assertHasEachLineOnce(30);
  }

  @Test
  public void eachWindowOfABatchGetsItsLines() throws IOException {
    write(
        p ->
            lines(p)
                .apply(Window.into(FixedWindows.of(MINUTE)))
                .apply(TextIO.write().to(out + "/part").withWindowedWrites()),
        "--maxBundleSize=1000");
    assertHasEachLineOnce(3);
  }

  @Test
  public void aRerunReplacesTheSameFiles() throws IOException {
    for (String threads : List.of("--parallelism=8", "--parallelism=1")) {
      write(
          p -> lines(p).apply(Redistribute.arbitrarily()).apply(TextIO.write().to(out + "/part")),
          threads);
      assertEquals(List.of("part-00000-of-00001"), names());
      assertHasEachLineOnce(1);
    }
  }

  @Test
  public void outputLargerThanMemoryIsCutBySize() throws IOException {
    // Over a harness each file is one record, so it must fit the budget.
    String memory = where.equals("compiled") ? "32m" : "1g";
    write(
        p ->
            lines(p)
                .apply(MapElements.into(strings()).via(line -> line + " ".repeat(4000)))
                .apply(TextIO.write().to(out + "/part")),
        "--streamboxMemory=" + memory);
    // The lines take 80 MB, and the runner makes a file for each 64 MiB.
    assertEquals(List.of("part-00000-of-00002", "part-00001-of-00002"), names());
    assertHasEachLineOnce(2);
  }

  @Test
  public void noInputGivesOneEmptyFile() throws IOException {
    write(p -> p.apply(Create.empty(StringUtf8Coder.of())).apply(TextIO.write().to(out + "/part")));
    assertEquals(List.of("part-00000-of-00001"), names());
    assertEquals(0, Files.size(out.resolve(names().get(0))));
  }

  @Test
  public void destinationsMayDependOnASideInput() throws IOException {
    write(
        p -> {
          PCollectionView<Long> count = p.apply("Count", Create.of(4L)).apply(View.asSingleton());
          lines(p)
              .apply(
                  FileIO.<String, String>writeDynamic()
                      .by(
                          Contextful.fn(
                              (line, context) ->
                                  "to" + Long.parseLong(line) % context.sideInput(count),
                              Requirements.requiresSideInputs(count)))
                      .withDestinationCoder(StringUtf8Coder.of())
                      .via(TextIO.sink())
                      .to(out.toString())
                      .withNoSpilling()
                      .withNaming(name -> FileIO.Write.defaultNaming(name, "")));
        });
    assertHasEachLineOnce(4);
  }

  /** Ten seconds of processing time pass after each tenth of the stream's lines. */
  private static PCollection<String> stream(Pipeline p, int minutes) {
    TestStream.Builder<String> script = TestStream.create(StringUtf8Coder.of());
    for (int from = 0; from < COUNT; from += COUNT / 10) {
      List<TimestampedValue<String>> lines =
          IntStream.range(from, from + COUNT / 10)
              .mapToObj(
                  n ->
                      TimestampedValue.of(
                          "" + n, Instant.ofEpochMilli(n % minutes * MINUTE.getMillis())))
              .toList();
      @SuppressWarnings("unchecked")
      TimestampedValue<String>[] rest = lines.stream().skip(1).toArray(TimestampedValue[]::new);
      script =
          script
              .addElements(lines.get(0), rest)
              .advanceProcessingTime(Duration.standardSeconds(10));
    }
    return p.apply(script.advanceWatermarkToInfinity());
  }

  @Test
  public void aStreamsWindowIsOneFileHoweverSlowlyItFills() throws IOException {
    write(
        p ->
            stream(p, 3)
                .apply(Window.into(FixedWindows.of(MINUTE)))
                .apply(FileIO.<String>write().via(TextIO.sink()).to(out.toString())));
    assertHasEachLineOnce(3);
  }

  @Test
  public void aWindowsLaterPanesDoNotReplaceItsEarlierOnes() throws IOException {
    Window<String> panes =
        Window.<String>into(FixedWindows.of(MINUTE))
            .triggering(Repeatedly.forever(AfterPane.elementCountAtLeast(1)))
            .withAllowedLateness(Duration.ZERO)
            .discardingFiredPanes();
    write(
        p ->
            stream(p, 1)
                .apply(panes)
                .apply(FileIO.<String>write().via(TextIO.sink()).to(out.toString())));
    assertTrue(names().toString(), names().size() > 1);
    assertHasEachLineOnce(names().size());
  }

  /** The stream never ends, so its files must appear while the job runs. */
  private void assertIsWrittenWhileRunning(Window<Long> windows) throws Exception {
    Pipeline pipeline = Runs.pipeline(flags());
    Outputs<String> fileNames =
        Outputs.of(
            pipeline
                .apply(
                    Read.from(
                        new QueueSource(/* redelivers= */ false)
                            .publish(1L, 2L, 3L)
                            .advanceTo(MINUTE.getMillis())))
                .apply(windows.withAllowedLateness(Duration.standardDays(1)).discardingFiredPanes())
                .apply(ToString.elements())
                .apply(
                    FileIO.<String>write().via(TextIO.sink()).to(out.toString()).withBatchSize(3))
                .getPerDestinationOutputFilenames()
                .apply(Values.create()));
    PipelineResult job = pipeline.run();
    Runs.await(() -> !fileNames.values().isEmpty());
    job.cancel();
    assertEquals(List.of("1", "2", "3"), Files.readAllLines(Path.of(fileNames.values().get(0))));
  }

  @Test
  public void aWindowsFilesDoNotWaitForItsAllowedLateness() throws Exception {
    assertIsWrittenWhileRunning(Window.into(FixedWindows.of(MINUTE)));
  }

  @Test
  public void aTriggerThatCountsRecordsDoesNotWaitForAsManyFiles() throws Exception {
    assertIsWrittenWhileRunning(
        Window.<Long>configure().triggering(Repeatedly.forever(AfterPane.elementCountAtLeast(3))));
  }

  /** Fails the first time that it is given a file's name, which is after the file has that name. */
  private static final class FailOnceFn extends DoFn<Object, Void> {
    static final AtomicBoolean HAS_FAILED = new AtomicBoolean();

    @ProcessElement
    public void process() {
      if (!HAS_FAILED.getAndSet(true)) {
        throw new IllegalStateException("a passing fault");
      }
    }
  }

  @Test
  public void aJobThatFailsWithNoSnapshotLeavesNothing() throws IOException {
    FileIO.Write.FileNaming failing =
        (window, pane, count, index, compression) -> {
          throw new IllegalStateException("no name");
        };
    assertThrows(
        Pipeline.PipelineExecutionException.class,
        () ->
            write(
                p ->
                    lines(p)
                        .apply(
                            FileIO.<String>write()
                                .via(TextIO.sink())
                                .to(out.toString())
                                .withNaming(failing))));
    assertEquals(List.of(), names());
  }

  @Test
  public void aRestartAfterFilesAreNamedRepeatsNothing() throws IOException {
    FailOnceFn.HAS_FAILED.set(false);
    write(
        p ->
            lines(p)
                .apply(Window.into(FixedWindows.of(MINUTE)))
                .apply(FileIO.<String>write().via(TextIO.sink()).to(out.toString()))
                .getPerDestinationOutputFilenames()
                .apply(ParDo.of(new FailOnceFn())),
        "--streamboxCheckpointDir=" + scratch.newFolder(),
        "--executionRetryDelay=0");
    assertTrue(FailOnceFn.HAS_FAILED.get());
    assertHasEachLineOnce(3);
  }
}
