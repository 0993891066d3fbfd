package io.streambox.tests.recovery;

import static io.streambox.tests.recovery.Faults.SEEN;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.streambox.beam.internal.job.Job;
import io.streambox.tests.support.Runs;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.extensions.sql.SqlTransform;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.transforms.Filter;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.junit.After;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;

/** An ORDER BY of more rows than fit in memory, which stops with savepoints. */
public class RestoredSortTest {
  private static final Schema SCHEMA =
      Schema.builder().addInt64Field("id").addStringField("padding").build();
  private static final long ROWS = 30_000;
  private static final String PADDING = "x".repeat(1000);
  private static final String BUDGET = "--streamboxMemory=16m";

  /** Counts the rows that have gone into the sort, and then those that have come out. */
  private static final AtomicLong PROGRESS = new AtomicLong();

  /** The progress after which each row is slow, so that the job is still there at a savepoint. */
  private static volatile long slowFrom;

  @Rule public final Timeout timeout = Timeout.seconds(120);
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  @After
  public void forgetRows() {
    Faults.forget();
    PROGRESS.set(0);
  }

  private static long counted(long id) {
    if (PROGRESS.incrementAndGet() > slowFrom) {
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
    }
    return id;
  }

  /** The ids are a permutation of the numbers below {@link #ROWS}. */
  private static Row rowOf(long number) {
    return Row.withSchema(SCHEMA).addValues(counted(number * 7919 % ROWS), PADDING).build();
  }

  private static Job start(String... flags) {
    Pipeline pipeline = Runs.pipeline(flags);
    pipeline
        .apply("Numbers", GenerateSequence.from(0).to(ROWS))
        .apply("Rows", MapElements.into(TypeDescriptors.rows()).via(RestoredSortTest::rowOf))
        .setRowSchema(SCHEMA)
        .apply("Query", SqlTransform.query("SELECT * FROM PCOLLECTION ORDER BY id"))
        .apply("See", Filter.by(row -> SEEN.add(counted(row.getInt64("id")))));
    return (Job) pipeline.run();
  }

  /** Stops a job soon after it has made this progress, and returns the flag that restores it. */
  private String runUntil(long progress, String... flags) throws Exception {
    slowFrom = progress;
    Job job = start(flags);
    Runs.await(() -> PROGRESS.get() > progress || job.getState().isTerminal());
    String path = job.savepoint(folder.newFolder().toPath(), /* stops= */ true).get().toString();
    assertEquals(PipelineResult.State.CANCELLED, job.waitUntilFinish());
    return "--savepointPath=" + path;
  }

  @Test
  public void keepsItsOrderAcrossSavepointsOfItsInputAndItsOutput() throws Exception {
    String whileReading = runUntil(ROWS * 2 / 3, BUDGET);
    assertTrue(PROGRESS + " rows were read", PROGRESS.get() < ROWS);
    String whileEmitting = runUntil(ROWS + ROWS / 4, BUDGET, whileReading);
    assertTrue(SEEN.size() + " rows were emitted", SEEN.size() < ROWS);

    slowFrom = Long.MAX_VALUE;
    assertEquals(PipelineResult.State.DONE, start(BUDGET, whileEmitting).waitUntilFinish());
    assertEquals(LongStream.range(0, ROWS).boxed().toList(), List.copyOf(SEEN));
  }
}
