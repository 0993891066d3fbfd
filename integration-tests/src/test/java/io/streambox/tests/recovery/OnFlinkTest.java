package io.streambox.tests.recovery;

import static io.streambox.tests.recovery.Faults.FAILURES_LEFT;
import static io.streambox.tests.recovery.Faults.SEEN;
import static io.streambox.tests.recovery.Faults.failAt;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.streambox.beam.internal.job.RunningJob;
import io.streambox.beam.internal.snapshot.StoredSnapshot;
import io.streambox.beam.transforms.StreamIO;
import io.streambox.tests.support.GapFillingFn;
import io.streambox.tests.support.MiniFlink;
import io.streambox.tests.support.Outputs;
import io.streambox.tests.support.Program;
import io.streambox.tests.support.Runs;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.io.range.OffsetRange;
import org.apache.beam.sdk.metrics.Metrics;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.Deduplicate;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.Filter;
import org.apache.beam.sdk.transforms.Flatten;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Reshuffle;
import org.apache.beam.sdk.transforms.ToString;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.transforms.splittabledofn.RestrictionTracker;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionList;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.apache.flink.api.common.JobID;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.executiongraph.AccessExecutionGraph;
import org.joda.time.Duration;
import org.junit.After;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;

/** Jobs on a Flink cluster in this JVM, with its checkpoints and savepoints. */
public class OnFlinkTest {
  // The input is the numbers below ALL, and most tests take a snapshot at about half of them.
  private static final long HALF = 530;
  private static final long ALL = 1100;
  private static final long DISTINCT_IDS = 550;
  private static final String GATE = "flink";

  /** No window had closed when the release at commit 77d361b wrote this savepoint. */
  private static final Path SQL_SAVEPOINT =
      Path.of("src/test/resources/snapshots/flink-sql-version-1").toAbsolutePath();

  @Rule public final Timeout timeout = Timeout.seconds(300);
  @Rule public final TemporaryFolder temporary = new TemporaryFolder();

  /**
   * The source gives the numbers below the limit of this gate, each at its own timestamp. The gate
   * also says whether the stream ends there, and which numbers have been acknowledged.
   */
  private final CountingSource.Gate gate = CountingSource.newGate(GATE);

  private final List<PipelineResult> jobs = new ArrayList<>();
  private final List<Outputs<String>> outputs = new ArrayList<>();

  @After
  public void cancelJobs() throws IOException {
    for (PipelineResult job : jobs) {
      job.cancel();
    }
    Faults.forget();
  }

  private PipelineResult start(
      Function<PCollection<Long>, PCollection<String>> query, String... flags) {
    Pipeline pipeline = MiniFlink.shared().pipeline(flags);
    outputs.add(Outputs.of(query.apply(pipeline.apply("Read", CountingSource.read(GATE)))));
    jobs.add(pipeline.run());
    return jobs.get(jobs.size() - 1);
  }

  private String[] checkpointing(int parallelism, String... more) {
    return Stream.concat(
            Stream.of(
                "--parallelism=" + parallelism,
                "--checkpointingInterval=200",
                "--stateBackendStoragePath=" + temporary.getRoot(),
                "--executionRetryDelay=0"),
            Stream.of(more))
        .toArray(String[]::new);
  }

  /** Lets the job read the numbers below the limit, and waits until a checkpoint has them all. */
  private void readTo(long limit, PipelineResult job) throws InterruptedException {
    gate.limit.set(limit);
    Runs.await(() -> gate.isAcknowledged() || job.getState().isTerminal());
    assertEquals(null, job.waitUntilFinish(Duration.millis(1)));
  }

  private void finish(PipelineResult job) {
    gate.limit.set(ALL);
    gate.ends = true;
    assertEquals(PipelineResult.State.DONE, job.waitUntilFinish());
  }

  private static JobID runningJob() {
    return MiniFlink.shared().cluster.listJobs().join().stream()
        .filter(job -> !job.getJobState().isTerminalState())
        .findFirst()
        .orElseThrow()
        .getJobId();
  }

  /** What Flink's UI lists for the running job's first task. */
  private static String metricsInFlink() throws IOException {
    String job = "http://" + MiniFlink.shared().address() + "/jobs/" + runningJob();
    ObjectMapper json = new ObjectMapper();
    String task =
        json.readTree(URI.create(job).toURL()).path("vertices").path(0).path("id").asText();
    return json.readTree(URI.create(job + "/vertices/" + task + "/metrics").toURL()).toString();
  }

  /**
   * Waits until five checkpoints have completed with no change in the number of running tasks.
   * Flink abandons a savepoint if a task ends as the savepoint begins, and the tasks that read
   * bounded input end soon after a job starts.
   */
  private static void awaitCheckpointsWithNoTaskEnding() throws InterruptedException {
    long running = -1;
    for (long enough = Long.MAX_VALUE, taken = 0; taken < enough; Thread.sleep(20)) {
      AccessExecutionGraph graph =
          MiniFlink.shared().cluster.getExecutionGraph(runningJob()).join();
      taken = graph.getCheckpointStatsSnapshot().getCounts().getNumberOfCompletedCheckpoints();
      long runningNow =
          StreamSupport.stream(graph.getAllExecutionVertices().spliterator(), false)
              .filter(task -> !task.getExecutionState().isTerminal())
              .count();
      enough = runningNow == running ? enough : taken + 5;
      running = runningNow;
    }
  }

  /** Stops the job with a savepoint, and returns the flag that restores that savepoint. */
  private String stopWithSavepoint(PipelineResult job) throws InterruptedException {
    awaitCheckpointsWithNoTaskEnding();
    String path =
        MiniFlink.shared()
            .cluster
            .stopWithSavepoint(
                runningJob(), temporary.getRoot().toString(), false, SavepointFormatType.CANONICAL)
            .join();
    job.waitUntilFinish();
    return "--savepointPath=" + path;
  }

  private List<String> results() {
    return outputs.stream().flatMap(each -> each.values().stream()).sorted().toList();
  }

  /** Returns the expected results: those of an uninterrupted run without Flink. */
  private static List<String> embedded() {
    return Runs.onStreamBox(pipeline -> Queries.over(pipeline.apply(CountingSource.read(GATE))))
        .outputs()
        .values()
        .stream()
        .sorted()
        .toList();
  }

  @Test
  public void savepointsRestoreAtOtherParallelisms() throws Exception {
    PipelineResult job = start(Queries::over, checkpointing(2));
    readTo(HALF / 2, job);
    job = start(Queries::over, checkpointing(3, stopWithSavepoint(job)));
    readTo(HALF, job);
    finish(start(Queries::over, checkpointing(1, stopWithSavepoint(job))));
    assertEquals(embedded(), results());
  }

  /**
   * The repository has a savepoint for each version of the snapshot format. To store that of a new
   * version, run this with {@code -Dstreambox.storeSnapshot}.
   */
  @Test
  public void eachStoredVersionStillRestores() throws Exception {
    PipelineResult first = start(Queries::over, checkpointing(2));
    readTo(HALF, first);
    Path fresh = Path.of(URI.create(stopWithSavepoint(first).replaceFirst(".*=", "")));
    if (Boolean.getBoolean("streambox.storeSnapshot")) {
      Path folder = Files.createDirectories(storedSavepoint(StoredSnapshot.VERSION));
      for (File file : fresh.toFile().listFiles()) {
        Files.copy(file.toPath(), folder.resolve(file.getName()));
      }
    }
    for (int version = 1; version <= StoredSnapshot.VERSION; version++) {
      finish(
          start(Queries::over, "--parallelism=3", "--savepointPath=" + storedSavepoint(version)));
      assertEquals(embedded(), results());
      // Keeps the first job's outputs, to which the next version's are added.
      outputs.remove(1);
    }
  }

  private List<String> embeddedSql() {
    gate.limit.set(ALL);
    gate.ends = true;
    return Runs.onStreamBox(p -> StoredQueries.sqlOnFlink(p.apply(CountingSource.read(GATE))))
        .assertPlanHasStep("native", "ByTown", "sum")
        .outputs()
        .values()
        .stream()
        .sorted()
        .toList();
  }

  @Test
  public void sqlRestoresTheSavepointOfTheFirstRelease() {
    finish(start(StoredQueries::sqlOnFlink, "--parallelism=3", "--savepointPath=" + SQL_SAVEPOINT));
    assertEquals(embeddedSql(), results());
  }

  /** Adds two operators in a row. The second also feeds a reader that has not finished. */
  private static PCollection<Row> reshuffledTwice(
      PCollection<Row> table, PCollection<Long> stream) {
    PCollection<Row> reshuffled =
        table
            .apply("New", Reshuffle.viaRandomKey())
            .apply("Newer", Reshuffle.viaRandomKey())
            .setRowSchema(table.getSchema());
    PCollectionList.of(stream)
        .and(reshuffled.apply(MapElements.into(TypeDescriptors.longs()).via(row -> -1L)))
        .apply("Mixed", Flatten.pCollections())
        .apply("Running", Reshuffle.viaRandomKey())
        .apply("See", Filter.by(number -> SEEN.add(number)));
    return reshuffled;
  }

  @Test
  public void newOperatorsMayPrecedeBothFinishedAndRunningOnes() {
    finish(
        start(
            numbers -> StoredQueries.sqlOnFlink(numbers, table -> reshuffledTwice(table, numbers)),
            "--parallelism=1",
            "--savepointPath=" + SQL_SAVEPOINT));
    assertEquals(embeddedSql(), results());
    assertEquals(LongStream.range(HALF, ALL).boxed().toList(), SEEN.stream().sorted().toList());
  }

  @Test
  public void nativeSqlRestoresAtAnotherParallelism() throws Exception {
    PipelineResult first = start(StoredQueries::sqlOnFlink, checkpointing(2));
    readTo(HALF, first);
    finish(start(StoredQueries::sqlOnFlink, checkpointing(3, stopWithSavepoint(first))));
    assertEquals(embeddedSql(), results());
  }

  /** The savepoint's file system hides it from the client, which runs in the test's own thread. */
  @Test
  public void aSavepointThatOnlyTheClusterCanReadRestores() {
    ClusterOnlyFileSystem.hideFromThisThread();
    String path = ClusterOnlyFileSystem.SCHEME + ":" + SQL_SAVEPOINT;
    finish(start(StoredQueries::sqlOnFlink, "--parallelism=1", "--savepointPath=" + path));
    assertEquals(embeddedSql(), results());
  }

  private static Path storedSavepoint(int version) {
    return Path.of("src/test/resources/snapshots/flink-version-" + version).toAbsolutePath();
  }

  /**
   * Each number from {@code DISTINCT_IDS} on is a copy. Ids are kept by processing time, because in
   * event time those that arrive before the first watermark would expire with it.
   */
  private static PCollection<String> deduplicated(PCollection<Long> numbers) {
    return numbers
        .apply("Ids", MapElements.into(TypeDescriptors.strings()).via(n -> "id" + n % DISTINCT_IDS))
        .apply("Deduplicate", Deduplicate.values());
  }

  @Test
  public void deduplicateKeepsItsIdsAtAnotherParallelism() throws Exception {
    PipelineResult first = start(OnFlinkTest::deduplicated, checkpointing(2));
    readTo(HALF, first);
    finish(start(OnFlinkTest::deduplicated, checkpointing(3, stopWithSavepoint(first))));
    assertEquals(
        LongStream.range(0, DISTINCT_IDS).mapToObj(n -> "id" + n).sorted().toList(), results());
  }

  private static PCollection<String> faulty(PCollection<Long> numbers) {
    return Queries.over(
        numbers.apply(
            "Fault", MapElements.into(TypeDescriptors.longs()).via(n -> failAt(n, HALF + 300))));
  }

  @Test
  public void aFailureGoesBackToTheLastCheckpoint() throws Exception {
    FAILURES_LEFT.set(1);
    PipelineResult job =
        start(OnFlinkTest::faulty, checkpointing(2, "--numberOfExecutionRetries=1"));
    readTo(HALF, job);
    finish(job);
    // The step met the faulty number twice: it failed once, and passed after the restart.
    assertEquals(-1, FAILURES_LEFT.get());
    assertEquals(embedded(), results().stream().distinct().toList());
  }

  private static Function<PCollection<Long>, PCollection<String>> counted(long windowMillis) {
    return numbers ->
        numbers
            .apply("Window", Window.into(FixedWindows.of(Duration.millis(windowMillis))))
            .apply("Meter", MapElements.into(TypeDescriptors.longs()).via(OnFlinkTest::metered))
            .apply("Tally", Count.perElement())
            .apply("Print", ToString.elements());
  }

  private static long metered(long number) {
    Metrics.counter("test", "seen").inc();
    return failAt(number, 7) % 2;
  }

  @Test
  public void aFailureNamesItsStepAndKeepsItsCause() {
    FAILURES_LEFT.set(1);
    PipelineResult job = start(counted(2000), "--parallelism=2");
    Exception failure = assertThrows(Pipeline.PipelineExecutionException.class, () -> finish(job));
    assertTrue(failure.getMessage(), failure.getMessage().contains("Meter"));
    assertEquals(IllegalStateException.class, failure.getCause().getClass());
  }

  @Test
  public void aRunningJobHasMetricsAndCanBeDrained() throws Exception {
    PipelineResult job = start(counted(2000), checkpointing(3));
    readTo(HALF, job);
    Runs.await(() -> Runs.counter(job, "seen") == HALF);
    while (!metricsInFlink().matches(".*Meter[^\"]*\\.test\\.seen\".*")) {
      Thread.sleep(100);
    }
    ((RunningJob) job).beginDraining();
    assertEquals(PipelineResult.State.DONE, job.waitUntilFinish());
    assertEquals(List.of("KV{0, 265}", "KV{1, 265}"), results());
  }

  @Test
  public void aDrainReachesTheTimersOfALaterOperator() throws Exception {
    PipelineResult job =
        start(
            numbers ->
                numbers
                    .apply(Reshuffle.viaRandomKey())
                    .apply(WithKeys.of(1L))
                    .apply(ParDo.of(new GapFillingFn(/* heedsDrain= */ true))),
            checkpointing(3));
    readTo(HALF, job);
    // The timer ticks every 100 ms, so it has fired from 0 to 500.
    Runs.await(() -> results().size() == 6);
    ((RunningJob) job).beginDraining();
    assertEquals(PipelineResult.State.DONE, job.waitUntilFinish());
    assertEquals(
        List.of("500 NORMAL", "600 CAUSED_BY_DRAIN"), results().subList(5, results().size()));
  }

  @Test
  public void stateThatDoesNotFitIsRefusedByName() throws Exception {
    PipelineResult first = start(counted(2000), checkpointing(1));
    readTo(HALF, first);
    PipelineResult second = start(counted(3000), checkpointing(1, stopWithSavepoint(first)));
    String message =
        assertThrows(Pipeline.PipelineExecutionException.class, second::waitUntilFinish)
            .getMessage();
    assertTrue(
        message,
        message.matches("(?s).*'Tally.*windowing has changed from FixedWindows\\(2000 ms.*"));
  }

  /**
   * Gives ten numbers for each element, but waits while the next number's last digit is not below
   * {@code LIMIT}. Digit 10 is past the range, so the attempt to claim it ends the restriction.
   */
  @DoFn.UnboundedPerElement
  static final class TensFn extends DoFn<Long, Long> {
    static final AtomicInteger LIMIT = new AtomicInteger();

    @GetInitialRestriction
    public OffsetRange restriction() {
      return new OffsetRange(0, 10);
    }

    @ProcessElement
    public ProcessContinuation process(
        ProcessContext context, RestrictionTracker<OffsetRange, Long> tracker) {
      for (long digit = tracker.currentRestriction().getFrom();
          digit == 10 || digit < LIMIT.get();
          digit++) {
        if (!tracker.tryClaim(digit)) {
          return ProcessContinuation.stop();
        }
        SEEN.add(digit);
        context.output(10 * context.element() + digit);
      }
      // This is longer than one of the operator's mailbox actions may run, so the task is never
      // idle.
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(15));
      return ProcessContinuation.resume();
    }
  }

  private static PCollection<String> tens(PCollection<Long> unused) {
    return unused
        .getPipeline()
        .apply("Tens", GenerateSequence.from(0).to(12))
        .apply("Digits", ParDo.of(new TensFn()))
        .apply(ToString.elements());
  }

  @Test
  public void aSplittableDoFnIsCheckpointedAfterItsInputHasEnded() throws Exception {
    TensFn.LIMIT.set(4);
    PipelineResult first = start(OnFlinkTest::tens, checkpointing(2));
    Runs.await(() -> SEEN.size() == 12 * 4);
    readTo(HALF, first);
    String savepoint = stopWithSavepoint(first);
    TensFn.LIMIT.set(10);
    finish(start(OnFlinkTest::tens, checkpointing(3, savepoint)));
    assertEquals(LongStream.range(0, 120).mapToObj(Long::toString).sorted().toList(), results());
  }

  @Test
  public void rowsFromASenderReachTheirKeysSubtasks() throws Exception {
    String address = "shm://flink-" + UUID.randomUUID();
    Schema schema = Schema.builder().addDateTimeField("time").addInt64Field("number").build();
    PipelineResult job =
        start(
            numbers ->
                PCollectionList.of(numbers.apply(Filter.by(number -> number < 4)))
                    .and(
                        numbers
                            .getPipeline()
                            .apply(StreamIO.read(address, schema))
                            .apply(
                                MapElements.into(TypeDescriptors.longs())
                                    .via(row -> row.getInt64("number"))))
                    .apply(Flatten.pCollections())
                    .apply(Window.into(FixedWindows.of(Duration.millis(2000))))
                    .apply(Count.perElement())
                    .apply(ToString.elements()),
            checkpointing(3));
    readTo(HALF, job);
    try (Program sender = Program.send(address, "--format=csv")) {
      assertTrue(sender.type("time,number\n5,0\n5,1\n5,2\n5,3\n").finish().startsWith("0: "));
    }
    finish(job);
    assertEquals(List.of("KV{0, 2}", "KV{1, 2}", "KV{2, 2}", "KV{3, 2}"), results());
  }

  /** Some of the random values are seen twice, but the restart must draw no new ones. */
  @Test
  public void stableInputIsTheSameAfterARestart() {
    FAILURES_LEFT.set(1);
    finish(start(Faults::drawnAndSeen, checkpointing(1, "--numberOfExecutionRetries=1")));
    assertTrue(SEEN.size() > ALL);
    assertEquals(ALL, Set.copyOf(SEEN).size());
  }
}
