package io.streambox.tests.scans;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.not;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.streambox.beam.internal.job.Job;
import io.streambox.tests.support.MiniFlink;
import io.streambox.tests.support.Outputs;
import io.streambox.tests.support.Runs;
import io.streambox.tests.support.Worker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.io.parquet.ParquetIO;
import org.apache.beam.sdk.schemas.transforms.Group;
import org.apache.beam.sdk.schemas.transforms.Select;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ProcessFunction;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/** Scans Parquet files in a worker, on Flink, within a small budget, and across restores. */
public class ParquetScanDeploymentTest extends ParquetScanFixture {
  private static final int FILES = 20;
  private static final int ROWS_PER_FILE = 100;
  private static final int ROWS = FILES * ROWS_PER_FILE;

  // These count the rows that reach the user's code, over all of a test's jobs and attempts.
  private static final int PAUSING_ROW = 250;
  private static final int FAILING_ROW = ROWS - 50;
  private static final AtomicInteger ROWS_SEEN = new AtomicInteger();

  private static final Semaphore HAS_PAUSED = new Semaphore(0);
  private static final Semaphore MAY_RESUME = new Semaphore(0);

  @Rule public final Timeout timeout = Timeout.seconds(200);

  private static PCollection<Row> totals(PCollection<Row> sales) {
    return sales
        .apply(
            Group.<Row>byFieldNames("shop")
                .aggregateField("id", Count.combineFn(), "sales")
                .aggregateField("id", Sum.ofLongs(), "sum"))
        .apply(Select.fieldNames("key.shop", "value.*"));
  }

  private static List<String> expectedTotals(int count) {
    return IntStream.range(0, 3)
        .mapToObj(
            shop -> {
              var ids = LongStream.range(0, count).filter(id -> id % 3 == shop).summaryStatistics();
              return List.of("shop " + shop, ids.getCount(), ids.getSum()).toString();
            })
        .toList();
  }

  /** The engine is sent pages, and a small budget makes it take a few hundred rows at a time. */
  @Test
  public void aWorkerDecodesThePagesThatItIsSent() throws IOException {
    ParquetIO.Read read = read(EVERY_FIELD, writeVariedFiles(0, 4, 6000));
    try (Worker worker = new Worker()) {
      assertEquals(
          withScan(read, rows -> rows),
          withScan(read, rows -> rows, worker.flag(), "--streamboxMemory=16m", "--parallelism=16"));
    }
    assertEquals(List.of(), filesReadByJava);
  }

  @Test
  public void subtasksOnFlinkDecodeTheirSplits() throws IOException {
    ParquetIO.Read read = read(EVERY_FIELD, writeVariedFiles(0, 3, 1000));
    Pipeline onFlink = MiniFlink.shared().pipeline("--parallelism=2");
    Outputs<Row> outputs = Outputs.of(rows(onFlink, read));
    // Beam's reader would fail at this file's damaged column, which the scan has no need of.
    Path sales = writeSales(1, ParquetFiles.DEFAULT);
    ParquetFiles.destroy(sales, /* rowGroup= */ 0, /* column= */ 1);
    Outputs<Row> ids = Outputs.of(onFlink.apply(read(SALE, sales)).apply(Select.fieldNames("id")));
    onFlink.run().waitUntilFinish();
    assertEquals(withScan(read, rows -> rows), described(outputs));
    assertEquals(List.of("[0]"), valuesOf(ids));
    assertEquals(List.of(), filesReadByJava);
  }

  @Test
  public void oneLargeRowGroupIsSharedOutWithinASmallBudget() throws IOException {
    int count = 400_000;
    ParquetIO.Read read = read(SALE, writeSales(count, ParquetFiles.DEFAULT));
    Runs.Run<Row> run =
        Runs.onStreamBox(pipeline -> totals(rows(pipeline, read)), "--streamboxMemory=16m");
    assertEquals(expectedTotals(count), valuesOf(run.outputs()));
    assertEquals(List.of(), filesReadByJava);
    try (Stream<Path> threads = Files.list(Path.of("/proc/self/task"))) {
      for (Path thread : threads.toList()) {
        assertThat(nameOf(thread), not(containsString("jemalloc")));
      }
    }
  }

  private static String nameOf(Path thread) {
    try {
      return Files.readString(thread.resolve("comm"));
    } catch (IOException ended) {
      return "";
    }
  }

  private ParquetIO.Read readManyFiles() throws IOException {
    for (int file = 0; file < FILES; file++) {
      long first = (long) file * ROWS_PER_FILE;
      ParquetFiles.write(
          newFile("many/" + file),
          SALE_COLUMNS,
          ParquetFiles.DEFAULT,
          sales(first, first + ROWS_PER_FILE));
    }
    return read(SALE, newFile("many/*"));
  }

  private static Row pauseOnceAndFailOnce(Row sale) throws InterruptedException {
    int seen = ROWS_SEEN.incrementAndGet();
    if (seen == PAUSING_ROW) {
      HAS_PAUSED.release();
      MAY_RESUME.acquire();
    } else if (seen == FAILING_ROW) {
      throw new IllegalStateException("a passing fault");
    }
    return sale;
  }

  private static PCollection<Row> totalsAfterUserCode(Pipeline pipeline, ParquetIO.Read read) {
    ProcessFunction<Row, Row> userCode = ParquetScanDeploymentTest::pauseOnceAndFailOnce;
    PCollection<Row> sales = rows(pipeline, read);
    return totals(
        sales
            .apply(MapElements.into(TypeDescriptors.rows()).via(userCode))
            .setRowSchema(sales.getSchema()));
  }

  /** The savepoint is asked for while the job's only thread is paused, so most files are unread. */
  private Path stopPartWay(ParquetIO.Read read) throws Exception {
    ROWS_SEEN.set(0);
    // Without a limit, Beam's reader would take all the files as one bundle.
    Pipeline pipeline = Runs.pipeline("--parallelism=1", "--maxBundleSize=1");
    totalsAfterUserCode(pipeline, read);
    Job job = (Job) pipeline.run();
    HAS_PAUSED.acquire();
    CompletableFuture<Path> savepoint =
        job.savepoint(folder.newFolder().toPath(), /* stops= */ true);
    MAY_RESUME.release();
    assertEquals(PipelineResult.State.CANCELLED, job.waitUntilFinish());
    assertTrue(ROWS_SEEN + " rows were seen", ROWS_SEEN.get() < ROWS / 2);
    return savepoint.get();
  }

  /** The job fails once, and then restarts from the same savepoint. */
  private static Runs.Run<Row> finishFrom(Path savepoint, ParquetIO.Read read) {
    int seenBefore = ROWS_SEEN.get();
    Runs.Run<Row> run =
        Runs.onStreamBox(
            pipeline -> totalsAfterUserCode(pipeline, read),
            "--savepointPath=" + savepoint,
            "--numberOfExecutionRetries=1",
            "--executionRetryDelay=0",
            "--parallelism=1");
    assertEquals(expectedTotals(ROWS), valuesOf(run.outputs()));
    assertEquals(FAILING_ROW + ROWS - seenBefore, ROWS_SEEN.get());
    return run;
  }

  @Test
  public void aRestartedJobReadsOnlyWhatItsSnapshotLacks() throws Exception {
    ParquetIO.Read read = readManyFiles();
    finishFrom(stopPartWay(read), read).assertPlanHasStep("native", "Read", "decodes");
  }

  @Test
  public void aJobThatWasStoredWithBeamsReaderKeepsIt() throws Exception {
    ParquetIO.Read read = readManyFiles();
    finishFrom(stopPartWay(inJava(read)), read)
        .assertPlanHasStep("compiled", "Read", "not native, since the snapshot holds");
  }
}
