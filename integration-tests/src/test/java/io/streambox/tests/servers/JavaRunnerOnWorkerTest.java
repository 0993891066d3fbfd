package io.streambox.tests.servers;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsInAnyOrder;
import static org.hamcrest.Matchers.containsString;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import io.streambox.tests.support.Outputs;
import io.streambox.tests.support.Runs;
import io.streambox.tests.support.Worker;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.extensions.sql.SqlTransform;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.Impulse;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Reshuffle;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/**
 * What is particular to the Java runner's use of a worker.
 *
 * <p>{@code assertPlanHasStep} looks in EXPLAIN for a step, by where it runs, a part of its name
 * and a part of its description.
 */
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
              .assertPlanHasStep("native", "Count", "");

      assertThat(remote.plan(), containsString("on the worker at " + worker.address + " over shm"));
      assertEquals(1000, remote.outputs().values().size());
      assertEquals(
          Runs.onStreamBox(JavaRunnerOnWorkerTest::countRemainders).outputs().described(),
          remote.outputs().described());
    }
  }

  /**
   * Reshuffles three records of 6 MiB, each a repeated pair of letters. An intact record gives its
   * first letter and its length.
   */
  private static PCollection<String> reshuffleLargeRecords(Pipeline pipeline) {
    return pipeline
        .apply(Create.of("ab", "cd", "ef"))
        .apply(MapElements.into(TypeDescriptors.strings()).via(word -> word.repeat(3 << 20)))
        .apply(Reshuffle.viaRandomKey())
        .apply(
            MapElements.into(TypeDescriptors.strings())
                .via(
                    text ->
                        text.replace(text.substring(0, 2), "") + text.charAt(0) + text.length()));
  }

  @Test
  public void eachTransportCarriesRecordsThatAreLargerThanAllItsSlots() {
    try (Worker worker = new Worker()) {
      for (String transport : List.of("shm", "tcp")) {
        Runs.Run<String> run =
            Runs.onStreamBox(
                JavaRunnerOnWorkerTest::reshuffleLargeRecords,
                worker.flag(),
                "--streamboxTransport=" + transport);

        assertThat(run.plan(), containsString(" over " + transport));
        assertThat(run.outputs().values(), containsInAnyOrder("a6291456", "c6291456", "e6291456"));
      }
    }
  }

  @Test
  public void aMessageOverTheWorkersLimitFailsTheJobWithThatCause() {
    try (Worker worker = new Worker("--max-frame=1m")) {
      Pipeline pipeline = Runs.pipeline(worker.flag());
      reshuffleLargeRecords(pipeline);

      assertThat(
          assertThrows(Pipeline.PipelineExecutionException.class, pipeline.run()::waitUntilFinish)
              .getMessage(),
          containsString("a message is over the limit of 1048576 bytes"));
    }
  }

  /** The message quotes half of a surrogate pair. */
  @Test
  public void aFailureIsReportedAlthoughItsMessageIsNotValidUtf8() {
    try (Worker worker = new Worker()) {
      Pipeline pipeline = Runs.pipeline(worker.flag());
      Schema schema = Schema.builder().addStringField("face").build();
      Outputs.of(
          pipeline
              .apply(Create.of(Row.withSchema(schema).addValue("😀").build()).withRowSchema(schema))
              .apply(
                  SqlTransform.query(
                      "SELECT CAST(SUBSTRING(face FROM 1 FOR 1) AS INT) FROM PCOLLECTION")));

      assertThat(
          assertThrows(Pipeline.PipelineExecutionException.class, pipeline.run()::waitUntilFinish)
              .getMessage(),
          containsString("is not an integer"));
    }
  }

  @Test
  public void aTransportThatCannotBeHadIsRefusedWithTheCause() throws IOException {
    try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Worker worker = new Worker("--data-port=" + taken.getLocalPort())) {
      assertThat(refusalOf("tcp", worker), containsString("Address already in use"));
      if (!Files.exists(Path.of("/dev/infiniband"))) {
        assertThat(refusalOf("rdma", worker), containsString("this machine has no RDMA device"));
      }
    }
  }

  private static String refusalOf(String transport, Worker worker) {
    Pipeline pipeline = Runs.pipeline(worker.flag(), "--streamboxTransport=" + transport);
    countRemainders(pipeline);
    return assertThrows(RuntimeException.class, pipeline::run).getMessage();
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
