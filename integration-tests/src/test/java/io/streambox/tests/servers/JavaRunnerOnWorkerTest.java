package io.streambox.tests.servers;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import io.streambox.tests.support.Runs;
import io.streambox.tests.support.Worker;
import java.util.concurrent.CountDownLatch;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.Impulse;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/** What is particular to the Java runner's use of a worker. */
public class JavaRunnerOnWorkerTest {
  @Rule public final Timeout timeout = Timeout.seconds(120);

  private static PCollection<KV<Long, Long>> countRemainders(Pipeline pipeline) {
    return pipeline
        .apply(GenerateSequence.from(0).to(1_000_000))
        .apply(MapElements.into(TypeDescriptors.longs()).via(number -> number % 1000))
        .apply(Count.perElement());
  }

  @Test
  public void givesTheResultsOfTheEmbeddedEngine() {
    try (Worker worker = new Worker()) {
      Runs.Run<KV<Long, Long>> remote =
          Runs.onStreamBox(JavaRunnerOnWorkerTest::countRemainders, worker.flag())
              .assertPlaced("native", "Count", "");

      assertThat(remote.plan(), containsString("on the worker at " + worker.address));
      assertEquals(1000, remote.outputs().values().size());
      assertEquals(
          Runs.onStreamBox(JavaRunnerOnWorkerTest::countRemainders).outputs().described(),
          remote.outputs().described());
    }
  }

  @Test
  public void anAbsentWorkerIsNamed() {
    Worker gone = new Worker();
    gone.close();
    Pipeline pipeline = Runs.pipeline(gone.flag());
    countRemainders(pipeline);

    assertThat(
        assertThrows(RuntimeException.class, pipeline::run).getMessage(),
        containsString("The worker at " + gone.address + " cannot be reached"));
  }

  private static final class SleepFn extends DoFn<byte[], Void> {
    static final CountDownLatch ASLEEP = new CountDownLatch(1);

    @ProcessElement
    public void process() throws InterruptedException {
      ASLEEP.countDown();
      Thread.sleep(Long.MAX_VALUE);
    }
  }

  @Test
  public void aDeadWorkerFailsAJobWhoseOnlyThreadIsInUserCode() throws Exception {
    try (Worker worker = new Worker()) {
      Pipeline pipeline = Runs.pipeline(worker.flag(), "--parallelism=1");
      pipeline.apply(Impulse.create()).apply(ParDo.of(new SleepFn()));
      PipelineResult job = pipeline.run();
      SleepFn.ASLEEP.await();
      worker.process.destroyForcibly();

      assertThat(
          assertThrows(Pipeline.PipelineExecutionException.class, job::waitUntilFinish)
              .getMessage(),
          containsString("The worker at " + worker.address));
    }
  }
}
