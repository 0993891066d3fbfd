package io.streambox.tests.recovery;

import static io.streambox.tests.recovery.Faults.FAILURES_LEFT;
import static io.streambox.tests.recovery.Faults.SEEN;
import static io.streambox.tests.recovery.Faults.failAt;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static org.junit.Assume.assumeTrue;

import io.streambox.beam.internal.job.Job;
import io.streambox.beam.internal.snapshot.StoredSnapshot;
import io.streambox.tests.support.Outputs;
import io.streambox.tests.support.Runs;
import io.streambox.tests.support.Worker;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Reshuffle;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.ToString;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.transforms.windowing.CalendarWindows;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.joda.time.Duration;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;

/** Checkpoints, savepoints and restarts within one process. */
public class RecoveryTest {
  // The input is the numbers below ALL, and most tests take a snapshot at about half of them.
  private static final long HALF = 530;
  private static final long ALL = 1100;
  private static final String GATE = "recovery";
  private static final Path STORED = Path.of("src/test/resources/snapshots");

  @Rule public final Timeout timeout = Timeout.seconds(300);
  @Rule public final TemporaryFolder temporary = new TemporaryFolder();

  /**
   * The source gives the numbers below the limit of this gate, each at its own timestamp. The gate
   * also says whether the stream ends there, and which numbers have been acknowledged.
   */
  private final CountingSource.Gate gate = CountingSource.newGate(GATE);

  private record Started(Job job, Outputs<String> outputs) {}

  @Before
  public void forget() {
    Faults.forget();
  }

  private String[] checkpointing(String... more) {
    String folder =
        "--streamboxCheckpointDir=" + temporary.getRoot().toPath().resolve("checkpoints");
    return Stream.concat(
            Stream.of(folder, "--checkpointingInterval=20", "--executionRetryDelay=0"),
            Stream.of(more))
        .toArray(String[]::new);
  }

  private static Started start(
      Function<PCollection<Long>, PCollection<String>> query, String... flags) {
    Pipeline pipeline = Runs.pipeline(flags);
    Outputs<String> outputs =
        Outputs.of(query.apply(pipeline.apply("Read", CountingSource.read(GATE))));
    return new Started((Job) pipeline.run(), outputs);
  }

  private static List<String> sorted(Started... runs) {
    return Stream.of(runs).flatMap(run -> run.outputs.values().stream()).sorted().toList();
  }

  /** Starts a job on the whole input, and returns once it is done. */
  private Started finish(Function<PCollection<Long>, PCollection<String>> query, String... flags) {
    gate.limit.set(ALL);
    gate.ends = true;
    Started run = start(query, flags);
    assertEquals(PipelineResult.State.DONE, run.job.waitUntilFinish());
    return run;
  }

  /**
   * Starts a job, and returns once it has read half of the input. Only a checkpoint can acknowledge
   * all of that half, since some of it is in open windows.
   */
  private Started readHalf(Function<PCollection<Long>, PCollection<String>> query, String... flags)
      throws Exception {
    gate.limit.set(HALF);
    Started run = start(query, flags);
    boolean takesCheckpoints =
        Stream.of(flags).anyMatch(flag -> flag.startsWith("--streamboxCheckpointDir"));
    Runs.await(
        () ->
            (takesCheckpoints ? gate.isAcknowledged() : gate.isMarked())
                || run.job.getState().isTerminal());
    assertEquals(PipelineResult.State.RUNNING, run.job.getState());
    return run;
  }

  private Path stopWithSavepoint(Started run) throws Exception {
    Path savepoint = run.job.savepoint(temporary.getRoot().toPath(), /* stops= */ true).get();
    assertEquals(PipelineResult.State.CANCELLED, run.job.waitUntilFinish());
    return savepoint;
  }

  @Test
  public void aJobResumesFromItsLastCheckpointAndOnceFinishedRunsAfresh() throws Exception {
    Started first = readHalf(Queries::over, checkpointing("--parallelism=2"));
    first.job.cancel();
    Started second = finish(Queries::over, checkpointing("--parallelism=3", "--maxParallelism=5"));
    assertTrue(gate.isAcknowledged());
    assertFalse(first.outputs.values().isEmpty());
    assertEquals(sorted(finish(Queries::over)), sorted(first, second));
    assertEquals(sorted(first, second), sorted(finish(Queries::over, checkpointing())));
  }

  @Test
  public void aJobInAHarnessAndOnAWorkerResumes() throws Exception {
    try (Worker worker = new Worker()) {
      Started first = readHalf(Queries::over, checkpointing(Runs.FN_API, worker.flag()));
      first.job.cancel();
      Started second = finish(Queries::over, checkpointing(Runs.FN_API, worker.flag()));
      assertEquals(
          sorted(finish(Queries::over)), sorted(first, second).stream().distinct().toList());
    }
  }

  @Test
  public void aSavepointRestoresIntoAnEditedPipeline() throws Exception {
    Started first = readHalf(Queries::over, "--parallelism=1");
    assertFalse(gate.isAcknowledged());
    Path savepoint = stopWithSavepoint(first);
    assertTrue(gate.isAcknowledged());
    Function<PCollection<Long>, PCollection<String>> edited =
        numbers -> Queries.over(numbers.apply("New", Reshuffle.viaRandomKey()));
    String[] flags = checkpointing("--savepointPath=" + savepoint, "--parallelism=4");
    gate.limit.set(HALF + 100);
    Started second = start(edited, flags);
    Runs.await(gate::isAcknowledged);
    second.job.cancel();

    // The job's own checkpoints now take precedence, so the savepoint is no longer needed.
    Files.move(savepoint, savepoint.resolveSibling("moved"));
    Started third = finish(edited, flags);
    assertEquals(sorted(finish(Queries::over)), sorted(first, second, third));
  }

  /**
   * The repository has a savepoint for each version of the snapshot format. To store that of a new
   * version, run this with {@code -Dstreambox.storeSnapshot}.
   */
  @Test
  public void eachStoredVersionStillRestores() throws Exception {
    Started first = readHalf(Queries::over, "--parallelism=1");
    Path fresh = stopWithSavepoint(first);
    if (Boolean.getBoolean("streambox.storeSnapshot")) {
      Path folder = Files.createDirectories(STORED.resolve("version-" + StoredSnapshot.VERSION));
      for (File file : fresh.toFile().listFiles()) {
        Files.copy(file.toPath(), folder.resolve(file.getName()));
      }
    }
    List<String> expected = sorted(finish(Queries::over));
    for (int version = 1; version <= StoredSnapshot.VERSION; version++) {
      assertEquals(
          expected,
          sorted(
              first,
              finish(Queries::over, "--savepointPath=" + STORED.resolve("version-" + version))));
    }
  }

  /** Returns a query that counts the numbers in fixed windows, in a step with this name. */
  private static <K> Function<PCollection<Long>, PCollection<String>> counted(
      String name, K key, long windowMillis) {
    return numbers ->
        numbers
            .apply("Key", WithKeys.of(key))
            .apply("Window", Window.into(FixedWindows.of(Duration.millis(windowMillis))))
            .apply(name, Count.perKey())
            .apply(
                "Print",
                MapElements.into(TypeDescriptors.strings())
                    .via(pair -> pair.getValue().toString()));
  }

  private static void assertRefused(
      String expected, Function<PCollection<Long>, PCollection<String>> query, String... flags) {
    String message =
        assertThrows(IllegalArgumentException.class, () -> start(query, flags)).getMessage();
    assertTrue(message, message.matches("(?s).*" + expected + ".*"));
  }

  @Test
  public void stateThatDoesNotFitIsRefusedByName() throws Exception {
    String flag = "--savepointPath=" + stopWithSavepoint(readHalf(counted("Tally", "k", 2000)));
    assertRefused(
        "'Tally.*coder has changed from KvCoder\\(StringUtf8Coder",
        counted("Tally", 1L, 2000),
        flag);
    assertRefused(
        "'Tally.*windowing has changed from FixedWindows\\(2000 ms",
        counted("Tally", "k", 3000),
        flag);
    assertRefused(
        "'Tally.*' has state, but is not in this pipeline", counted("Renamed", "k", 2000), flag);
    assertEquals(
        List.of("" + (ALL - HALF)),
        sorted(finish(counted("Renamed", "k", 2000), flag, "--allowNonRestoredState")));
  }

  @Test
  public void calendarWindowsOfAnotherLengthAreRefused() throws Exception {
    IntFunction<Function<PCollection<Long>, PCollection<String>>> daily =
        days ->
            numbers ->
                numbers
                    .apply(Window.into(CalendarWindows.days(days)))
                    .apply("Tally", Count.perElement())
                    .apply(ToString.elements());
    String flag = "--savepointPath=" + stopWithSavepoint(readHalf(daily.apply(1)));
    assertRefused(
        "'Tally.*windowing has changed from .*numDays 1.* to .*numDays 7", daily.apply(7), flag);
    assertEquals(ALL, sorted(finish(daily.apply(1), flag)).size());
  }

  @Test
  public void aFolderThatCannotBeUsedIsRefused() throws Exception {
    Function<PCollection<Long>, PCollection<String>> query = counted("Tally", "k", 2000);
    assertRefused("needs --streamboxCheckpointDir", query, "--checkpointingInterval=5");
    assertRefused("--savepointPath=.*absent does not exist", query, "--savepointPath=absent");
    Started running = readHalf(query, checkpointing());
    assertRefused("another running job is using it", query, checkpointing());
    running.job.cancel();
    for (File file : new File(temporary.getRoot(), "checkpoints").listFiles()) {
      Files.write(file.toPath(), new byte[0]);
    }
    assertRefused("no snapshot there can be read", query, checkpointing());
  }

  @Test
  public void aSavepointThatFailsLeavesTheJobRunning() throws Exception {
    Started run = readHalf(counted("Tally", "k", 2000), checkpointing());
    Path file = temporary.newFile().toPath();
    Throwable cause =
        assertThrows(
                ExecutionException.class, () -> run.job.savepoint(file, /* stops= */ true).get())
            .getCause();
    assertTrue(
        cause.getMessage(),
        cause.getMessage().startsWith("Could not write a savepoint in " + file));
    run.job.beginDraining();
    assertEquals(PipelineResult.State.DONE, run.job.waitUntilFinish());
    assertEquals(List.of("" + HALF), sorted(run));
  }

  private static PCollection<String> faulty(PCollection<Long> numbers) {
    return counted("Tally", "k", 2000)
        .apply(
            numbers.apply(MapElements.into(TypeDescriptors.longs()).via(n -> failAt(n, HALF + 9))));
  }

  @Test
  public void aFailedBundleRestartsTheJobUpToItsLimit() throws Exception {
    FAILURES_LEFT.set(4);
    Started first = readHalf(RecoveryTest::faulty, checkpointing("--numberOfExecutionRetries=1"));
    gate.limit.set(ALL);
    Throwable cause =
        assertThrows(Pipeline.PipelineExecutionException.class, first.job::waitUntilFinish)
            .getCause();
    assertEquals("a passing fault", cause.getMessage());
    // The first attempt and its one restart have each used one of the four failures.
    assertEquals(2, FAILURES_LEFT.get());
    assertEquals(
        List.of("" + ALL),
        sorted(finish(RecoveryTest::faulty, checkpointing("--numberOfExecutionRetries=2"))));
  }

  @Test
  public void aRestartWaitsForUserCodeThatIsSlowToStop() {
    FAILURES_LEFT.set(1);
    Started run =
        finish(
            numbers -> faulty(numbers.apply(ParDo.of(new Faults.SlowToStopFn()))), checkpointing());
    assertEquals(1, run.job.status().run().restarts());
    assertEquals(List.of("" + ALL), sorted(run));
  }

  @Test
  public void aRestartRefusesAnotherUsersCheckpoint() throws Exception {
    assumeTrue("only root can be two users", System.getProperty("user.name").equals("root"));
    Path folder = temporary.getRoot().toPath().resolve("checkpoints");
    Started first = readHalf(RecoveryTest::faulty, checkpointing());
    first.job.cancel();
    Started second =
        start(
            RecoveryTest::faulty,
            "--streamboxCheckpointDir=" + folder,
            "--checkpointingInterval=3600000",
            "--numberOfExecutionRetries=1",
            "--executionRetryDelay=0");
    Faults.addAnotherUsersCheckpoint(folder);
    FAILURES_LEFT.set(1);
    gate.limit.set(ALL);
    gate.ends = true;
    String message =
        assertThrows(Pipeline.PipelineExecutionException.class, second.job::waitUntilFinish)
            .getMessage();
    assertTrue(message, message.contains("belongs to another user"));
  }

  @Test
  public void byDefaultPassingFaultsNeverUseUpTheRestarts() throws Exception {
    Started run =
        start(
            numbers ->
                counted("Tally", "k", 2000)
                    .apply(
                        numbers.apply(
                            MapElements.into(TypeDescriptors.longs())
                                .via(n -> failAt(n % 100, 99)))),
            checkpointing());
    for (int faults = 1; faults <= 5; faults++) {
      FAILURES_LEFT.set(1);
      gate.limit.set(100L * faults);
      Runs.await(() -> gate.isAcknowledged() || run.job.getState().isTerminal());
    }
    gate.ends = true;
    assertEquals(PipelineResult.State.DONE, run.job.waitUntilFinish());
    assertEquals(5, run.job.status().run().restarts());
    assertEquals(List.of("500"), sorted(run));
  }

  @Test
  public void aRecordThatAlwaysFailsEndsTheJob() throws Exception {
    FAILURES_LEFT.set(Integer.MAX_VALUE);
    Started run = readHalf(RecoveryTest::faulty, checkpointing());
    gate.limit.set(ALL);
    Throwable cause =
        assertThrows(Pipeline.PipelineExecutionException.class, run.job::waitUntilFinish)
            .getCause();
    assertEquals("a passing fault", cause.getMessage());
  }

  /** Returns how often the job restarted. */
  private int runWithFailedCheckpoints(int failures, String... flags) throws Exception {
    Path folder = temporary.newFolder().toPath();
    Started run =
        start(
            counted("Tally", "k", 2000),
            Stream.concat(
                    Stream.of(
                        "--streamboxCheckpointDir=" + folder,
                        "--checkpointingInterval=300",
                        "--executionRetryDelay=0"),
                    Stream.of(flags))
                .toArray(String[]::new));
    // At any other moment, a checkpoint that is under way could remove the obstacles.
    gate.betweenCheckpoints.add(() -> assertTrue(Faults.failCheckpoints(folder, failures)));
    gate.limit.set(HALF / 2);
    Runs.await(() -> gate.isAcknowledged() || run.job.getState().isTerminal());
    gate.limit.set(HALF);
    Runs.await(
        () ->
            (gate.isAcknowledged() && !Faults.hasCheckpointsToFail(folder))
                || run.job.getState().isTerminal());
    gate.ends = true;
    assertEquals(PipelineResult.State.DONE, run.job.waitUntilFinish());
    assertEquals(List.of("" + HALF), sorted(run));
    return run.job.status().run().restarts();
  }

  @Test
  public void checkpointsThatCannotBeWrittenAreTolerated() throws Exception {
    assertEquals(0, runWithFailedCheckpoints(2));
  }

  @Test
  public void moreFailedCheckpointsThanTheFlagAllowsRestartTheJob() throws Exception {
    assertEquals(1, runWithFailedCheckpoints(2, "--tolerableCheckpointFailureNumber=1"));
  }

  @Test
  public void checkpointsAndSavepointsArePrivate() throws Exception {
    stopWithSavepoint(readHalf(counted("Tally", "k", 2000), checkpointing()));
    try (Stream<Path> all = Files.walk(temporary.getRoot().toPath())) {
      Set<String> modes = new HashSet<>();
      for (Path path : all.skip(1).toList()) {
        modes.add(PosixFilePermissions.toString(Files.getPosixFilePermissions(path)));
      }
      assertEquals(Set.of("rwx------", "rw-------"), modes);
    }
  }

  @Test
  public void aJobThatIsCancelledBeforeItsRestartIsCancelled() throws Exception {
    FAILURES_LEFT.set(1);
    gate.limit.set(ALL);
    Started run =
        start(
            RecoveryTest::faulty, "--numberOfExecutionRetries=1", "--executionRetryDelay=3600000");
    // The job's threads end when it fails.
    Runs.await(
        () ->
            FAILURES_LEFT.get() == 0
                && Thread.getAllStackTraces().keySet().stream()
                    .noneMatch(thread -> thread.getName().matches("streambox-.*-worker-.*")));
    assertEquals(PipelineResult.State.CANCELLED, run.job.cancel());
  }

  @Test
  public void aJobThatASavepointHasStoppedIsNeverRestarted() throws Exception {
    Path folder = temporary.newFolder().toPath();
    Started run =
        start(
            counted("Tally", "k", 100),
            "--streamboxCheckpointDir=" + folder,
            "--checkpointingInterval=3600000",
            "--executionRetryDelay=0");
    // This file is in the way of the job's last checkpoint.
    Files.createFile(folder.resolve("data-1"));
    run.job.savepoint(temporary.newFolder().toPath(), /* stops= */ true).get();
    String message =
        assertThrows(Pipeline.PipelineExecutionException.class, run.job::waitUntilFinish)
            .getMessage();
    assertTrue(message, message.contains("data-1 is in the way"));
  }

  @Test
  public void aBoundedSourceResumesWithinItsSplits() {
    long count = 400;
    FAILURES_LEFT.set(1);
    Runs.Run<Long> run =
        Runs.onStreamBox(
            pipeline ->
                pipeline
                    .apply(GenerateSequence.from(0).to(count))
                    .apply(MapElements.into(TypeDescriptors.longs()).via(RecoveryTest::slowly))
                    .apply(Sum.longsGlobally()),
            checkpointing("--parallelism=1", "--maxBundleSize=1"));
    assertEquals(List.of(count * (count - 1) / 2), run.outputs().values());
    // The job failed at its 390th number, so starting afresh would have read nearly all twice.
    assertTrue("all was read again", SEEN.size() > count && SEEN.size() < 1.9 * count);
  }

  private static long slowly(long number) {
    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(5));
    SEEN.add(number);
    failAt(SEEN.size(), 390);
    return number;
  }

  /** Some of the random values are seen twice, but the restart must draw no new ones. */
  @Test
  public void stableInputIsTheSameAfterARestart() {
    FAILURES_LEFT.set(1);
    finish(Faults::drawnAndSeen, checkpointing("--parallelism=1"));
    assertTrue(SEEN.size() > ALL);
    assertEquals(ALL, Set.copyOf(SEEN).size());
  }

  @Test
  public void aSavepointThatStopsTheJobAcknowledgesWhatItCovers() throws Exception {
    gate.limit.set(500);
    Started run =
        start(
            counted("Tally", "k", 100),
            "--streamboxCheckpointDir=" + temporary.newFolder(),
            "--checkpointingInterval=3600000");
    Runs.await(() -> run.outputs.values().size() == 5);
    stopWithSavepoint(run);
    assertTrue(gate.isAcknowledged());
  }

  @Test
  public void nothingIsAcknowledgedBeforeACheckpoint() throws Exception {
    gate.limit.set(HALF);
    String folder = "--streamboxCheckpointDir=" + temporary.getRoot();
    Started run = start(counted("Tally", "k", 100), folder, "--checkpointingInterval=3600000");
    Runs.await(() -> run.outputs.values().size() == HALF / 100);
    // This is longer than a job without checkpoints waits before it acknowledges.
    Thread.sleep(1500);
    run.job.savepoint(temporary.newFolder().toPath(), /* stops= */ false).get();
    // Neither of the source's two splits has been acknowledged, even by the savepoint.
    assertEquals("[0, 0]", gate.acknowledged.toString());
    run.job.beginDraining();
    run.job.waitUntilFinish();
    assertTrue(gate.isAcknowledged());
  }
}
