package io.streambox.tests.servers;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import com.fasterxml.jackson.databind.JsonNode;
import io.streambox.tests.support.Page;
import io.streambox.tests.support.Runs;
import io.streambox.tests.support.Server;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.beam.runners.portability.PortableRunner;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.metrics.Metrics;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.options.PortablePipelineOptions;
import org.apache.beam.sdk.testing.PAssert;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.Impulse;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.values.KV;
import org.joda.time.Duration;
import org.junit.AfterClass;
import org.junit.BeforeClass;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;

/** Beam's own Java client, against the job server. */
public class JavaClientTest {
  private static Server server;

  /** A client of the job server's web page. */
  private static Page page;

  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  @Rule public final Timeout timeout = Timeout.seconds(120);

  @BeforeClass
  public static void startServer() throws IOException {
    page = new Page();
    server =
        new Server(
            "streambox-job-server", List.of("--job-port=0", "--exit-with-stdin", page.flag()));
  }

  @AfterClass
  public static void stopServer() {
    server.close();
  }

  private static Pipeline pipeline() throws URISyntaxException {
    PortablePipelineOptions options = PipelineOptionsFactory.as(PortablePipelineOptions.class);
    options.setRunner(PortableRunner.class);
    options.setJobEndpoint(server.address);
    List<String> files = new ArrayList<>();
    for (Class<?> needed :
        List.of(JavaClientTest.class, org.junit.Assert.class, org.hamcrest.Matchers.class)) {
      files.add(
          Path.of(needed.getProtectionDomain().getCodeSource().getLocation().toURI()).toString());
    }
    options.setFilesToStage(files);
    return Pipeline.create(options);
  }

  private static final class ExitFn extends DoFn<byte[], Void> {
    @ProcessElement
    public void process() {
      Runtime.getRuntime().halt(7);
    }
  }

  /** Outputs the id of its JVM's parent process, which should be the job server. */
  private static final class ParentFn extends DoFn<Long, Long> {
    @ProcessElement
    public void process(OutputReceiver<Long> out) {
      Metrics.counter("test", "seen").inc();
      out.output(ProcessHandle.current().parent().orElseThrow().pid());
    }
  }

  @Test
  public void eachJobHasAJvmOfItsOwn() throws Exception {
    Pipeline endless = pipeline();
    endless.apply(GenerateSequence.from(0).withRate(10, Duration.standardSeconds(1)));
    PipelineResult bystander = endless.run();

    Pipeline exiting = pipeline();
    exiting.apply(Impulse.create()).apply(ParDo.of(new ExitFn()));
    PipelineResult exited = exiting.run();
    RuntimeException failure = assertThrows(RuntimeException.class, exited::waitUntilFinish);
    assertThat(failure.getMessage(), containsString("exited with status 7"));

    Pipeline counting = pipeline();
    PAssert.that(
            counting
                .apply(GenerateSequence.from(0).to(1000))
                .apply(ParDo.of(new ParentFn()))
                .apply(Count.perElement()))
        .containsInAnyOrder(List.of(KV.of(server.process.pid(), 1000L)));
    PipelineResult counted = counting.run();
    assertEquals(PipelineResult.State.DONE, counted.waitUntilFinish());
    assertEquals(1, Runs.counter(counted, PAssert.SUCCESS_COUNTER));
    assertEquals(1000, Runs.counter(counted, "seen"));

    // The page numbers jobs in order of submission: 1 is the endless job, and 2 the one that
    // exited.
    JsonNode crashed = page.await(2, job -> job.get("state").asText().equals("FAILED"));
    assertThat(crashed.at("/errors/0/message").asText(), containsString("exited with status 7"));
    page.await(1, job -> job.at("/run/nodes/0/recordsIn").asLong() > 0);
    Page.Answer saved =
        page.send("POST /api/jobs/1/savepoint", "{\"directory\": \"" + folder.getRoot() + "\"}");
    assertThat(saved.json().get("path").asText(), containsString(folder.getRoot() + "/savepoint-"));

    assertEquals(PipelineResult.State.RUNNING, bystander.getState());
    assertEquals(PipelineResult.State.CANCELLED, bystander.cancel());
    assertEquals(0, server.process.children().count());
  }
}
