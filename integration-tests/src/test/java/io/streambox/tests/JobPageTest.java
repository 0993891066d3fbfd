package io.streambox.tests;

import static io.streambox.tests.support.ScriptedSource.at;
import static io.streambox.tests.support.ScriptedSource.idle;
import static io.streambox.tests.support.ScriptedSource.watermark;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.greaterThan;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.streambox.tests.support.Outputs;
import io.streambox.tests.support.Page;
import io.streambox.tests.support.Runs;
import io.streambox.tests.support.ScriptedSource;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.regex.Pattern;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.coders.StringUtf8Coder;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.metrics.Metrics;
import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.state.TimerMap;
import org.apache.beam.sdk.state.TimerSpec;
import org.apache.beam.sdk.state.TimerSpecs;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.View;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.joda.time.Duration;
import org.joda.time.Instant;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;

/**
 * What the job page reports about real jobs, and how it controls them. test_job_page.py tests the
 * page in a browser.
 */
public class JobPageTest {
  /** This is never released, so a step that acquires it blocks until its job is cancelled. */
  private static final Semaphore GATE = new Semaphore(0);

  @Rule public final Timeout timeout = Timeout.seconds(120);
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  /** An HTTP client of the job page. Its {@code flag()} has a job serve the page on its port. */
  private Page page;

  private PipelineResult job;

  @Before
  public void choosePort() throws IOException {
    page = new Page();
  }

  @After
  public void endJob() throws IOException {
    if (job != null) {
      job.cancel();
    }
  }

  private static final class CountFn extends DoFn<String, String> {
    @ProcessElement
    public void process(@Element String word, OutputReceiver<String> out) {
      Metrics.counter("a \"b\"", "c\\d\n").inc();
      Metrics.distribution("words", "length").update(word.length());
      out.output(word);
    }
  }

  /**
   * Reads a source whose second split goes idle at 5 s of event time, and whose first does at 70 s.
   */
  private static PCollection<String> words(Pipeline pipeline, String name) {
    return pipeline
        .apply(
            name,
            ScriptedSource.read(
                StringUtf8Coder.of(),
                List.of(
                    List.of(at(1000, "to"), at(2000, "be"), watermark(70_000), idle()),
                    List.of(at(3000, "to"), watermark(5000), idle()))))
        .apply(name + "Window", Window.into(FixedWindows.of(Duration.standardMinutes(1))));
  }

  private Outputs<KV<String, Long>> startCounting(String... flags) {
    Pipeline pipeline = Runs.pipeline(flags);
    Outputs<KV<String, Long>> counts =
        Outputs.of(
            words(pipeline, "Words")
                .apply("Tally", ParDo.of(new CountFn()))
                .apply(Count.perElement()));
    job = pipeline.run();
    return counts;
  }

  private static JsonNode lastNode(JsonNode status) {
    JsonNode nodes = status.at("/run/nodes");
    return nodes.get(nodes.size() - 1);
  }

  /**
   * Waits until the page's reason why the last node's watermark is held back matches the pattern.
   * The page calls the cause of that hold the holder. It numbers jobs from 1.
   */
  private JsonNode awaitReason(String regex) throws Exception {
    return page.await(1, status -> lastNode(status).at("/holder/reason").asText().matches(regex));
  }

  private JsonNode awaitIdleSplit() throws Exception {
    awaitReason("Split 1 of source 'Words' has no records: its watermark is 1970-01-01T00:00:05Z.");
    return page.await(1, status -> status.at("/run/nodes/1/recordsIn").asLong() == 3);
  }

  @Test
  public void namesAnIdleSplitAndShowsThePlanWithItsFigures() throws Exception {
    startCounting(page.flag(), "--jobName=counts", "--streamboxMemory=64m");
    JsonNode status = awaitIdleSplit();
    assertEquals("RUNNING", status.get("state").asText());
    assertEquals(0, lastNode(status).at("/holder/node").asInt(-1));
    assertEquals(5000, lastNode(status).get("watermark").asLong());
    assertEquals(3, status.at("/run/nodes/0/recordsIn").asLong());
    assertEquals("[0]", status.at("/run/nodes/1/inputs").toString());
    assertEquals("NATIVE", status.at("/run/nodes/1/steps/0/where").asText());
    assertEquals(64 << 20, status.at("/run/memory/budget").asLong());
    assertTrue(status.at("/run/progress").isNull());

    String labels = "{job_id=\"1\",job_name=\"counts\",";
    String metrics = page.send("GET /metrics", "").body();
    for (String line :
        List.of(
            "streambox_records_in_total" + labels + "node=\"0\",step=\"Words\"} 3\n",
            "streambox_watermark_seconds" + labels + "node=\"0\",step=\"Words\"} 5.0\n",
            "namespace=\"a \\\"b\\\"\",name=\"c\\\\d\\n\"} 3\n",
            "namespace=\"words\",name=\"length\",stat=\"sum\"} 6\n")) {
      assertThat(metrics, containsString(line));
    }
  }

  private static final class HoldFn extends DoFn<KV<String, String>, Void> {
    @TimerFamily("flush")
    @SuppressWarnings("unused")
    private final TimerSpec spec = TimerSpecs.timerMap(TimeDomain.EVENT_TIME);

    @ProcessElement
    public void process(@Timestamp Instant time, @TimerFamily("flush") TimerMap timers) {
      timers
          .get("at " + time.getMillis())
          .withOutputTimestamp(time)
          .set(Instant.ofEpochMilli(50_000));
    }

    @OnTimerFamily("flush")
    public void fire() {}
  }

  @Test
  public void namesATimer() throws Exception {
    Pipeline pipeline = Runs.pipeline(page.flag());
    words(pipeline, "Words").apply(WithKeys.of("key")).apply("Hold", ParDo.of(new HoldFn()));
    job = pipeline.run();
    JsonNode status =
        awaitReason("Timer 'flush', tag 'at 1000', of step 'Hold.*' holds it at .*00:00:01Z.");
    assertEquals(1000, lastNode(status).get("watermark").asLong());
  }

  private static final class BlockFn<T> extends DoFn<T, T> {
    @ProcessElement
    public void process() throws InterruptedException {
      GATE.acquire();
    }
  }

  @Test
  public void namesTheStepThatABundleIsStuckIn() throws Exception {
    Pipeline pipeline = Runs.pipeline(page.flag());
    pipeline
        .apply(GenerateSequence.from(0).to(1))
        .apply(Count.perElement())
        .apply("Block", ParDo.of(new BlockFn<>()));
    job = pipeline.run();
    JsonNode status =
        awaitReason("A bundle of step .* is being processed. Its task has run for .*'Block/.*");
    assertThat(lastNode(status).get("delayMillis").asDouble(), greaterThan(0.0));
    assertEquals(1, status.at("/run/progress/fraction").asDouble(), 0);
  }

  @Test
  public void followsASideInputToItsSource() throws Exception {
    Pipeline pipeline = Runs.pipeline(page.flag());
    var view = words(pipeline, "Side").apply(View.asList());
    words(pipeline, "Main").apply("Join", ParDo.of(new CountFn()).withSideInputs(view));
    job = pipeline.run();
    JsonNode status = awaitReason("Step 'Join.*' waits for the side input .* source 'Side' .*");
    assertEquals(1, lastNode(status).get("sideInputs").size());
  }

  @Test
  public void takesASavepointAndDrainsAndThenClosesItsPort() throws Exception {
    Outputs<KV<String, Long>> counts =
        startCounting(
            page.flag(),
            "--checkpointingInterval=50",
            "--streamboxCheckpointDir=" + folder.newFolder());
    awaitIdleSplit();
    page.await(1, status -> status.at("/run/snapshots/checkpoints").asLong() >= 2);

    String savepoint = "POST /api/jobs/1/savepoint";
    assertEquals(400, page.send(savepoint, "{\"directory\": \"relative\"}").status());
    assertEquals(400, page.send(savepoint, "{").status());
    Page.Answer refused = page.send(savepoint, "{\"directory\": \"" + folder.newFile() + "\"}");
    assertThat(refused.body(), startsWith("Could not write a savepoint in"));
    Page.Answer saved = page.send(savepoint, "{\"directory\": \"" + folder.newFolder() + "\"}");
    assertTrue(Files.exists(Path.of(saved.json().get("path").asText(), "manifest-1")));

    assertEquals(202, page.send("POST /api/jobs/1/drain", "").status());
    assertEquals(PipelineResult.State.DONE, job.waitUntilFinish());
    assertEquals(
        List.of("KV{be, 1}", "KV{to, 2}"),
        counts.values().stream().map(KV::toString).sorted().toList());
    Runs.await(this::isClosed);
  }

  private boolean isClosed() {
    try {
      page.send("GET /", "");
      return false;
    } catch (IOException | IndexOutOfBoundsException | NumberFormatException e) {
      return e instanceof ConnectException;
    }
  }

  @Test
  public void answersOnlyItsOwnOrigin() throws Exception {
    startCounting(page.flag());
    String cancel = "POST /api/jobs/1/cancel";
    for (String header :
        List.of(
            "Origin: http://example.test",
            "Origin: http://localhost:1",
            "Origin: null",
            "Sec-Fetch-Site: same-site",
            "Host: example.test",
            "Host: localhost.example.test")) {
      assertEquals(header, 403, page.send(cancel, "", header).status());
    }
    assertEquals(403, page.send("GET /api/jobs/1", "", "Host: example.test").status());
    assertEquals(405, page.send("GET /api/jobs/1/cancel", "").status());
    assertEquals(404, page.send("POST /api/jobs/2/cancel", "").status());
    assertEquals(404, page.send("GET /../Routes.class", "").status());
    assertEquals("RUNNING", page.send("GET /api/jobs/1", "").json().get("state").asText());

    assertEquals(202, page.send(cancel, "", "Origin: http://localhost:" + page.port).status());
    assertEquals(PipelineResult.State.CANCELLED, job.waitUntilFinish());
  }

  private static final class FailFn extends DoFn<Long, Void> {
    @ProcessElement
    public void process(@Element Long number) throws IOException {
      if (number == 0) {
        throw new IOException("disk on fire");
      }
    }
  }

  @Test
  public void keepsAFailedJobsErrorsBesideTheNextJob() throws Exception {
    Pipeline failing =
        Runs.pipeline(page.flag(), "--numberOfExecutionRetries=1", "--executionRetryDelay=0");
    failing.apply(GenerateSequence.from(0).to(1)).apply("Fail", ParDo.of(new FailFn()));
    assertThrows(Pipeline.PipelineExecutionException.class, failing.run()::waitUntilFinish);
    startCounting(page.flag());

    assertEquals(
        List.of("FAILED", "RUNNING"),
        page.send("GET /api/jobs", "").json().findValuesAsText("state"));
    JsonNode status = page.send("GET /api/jobs/1", "").json();
    assertEquals(1, status.at("/run/restarts").asInt());
    assertEquals(2, status.get("errors").size());
    assertThat(status.at("/errors/1/message").asText(), containsString("Step 'Fail"));
    assertThat(status.at("/errors/1/stack").asText(), containsString("FailFn.process"));
    assertEquals(409, page.send("POST /api/jobs/1/drain", "").status());
  }

  @Test
  public void aPortInUseIsNamedAndARefusedJobFreesItsOwn() throws IOException {
    try (ServerSocket other = new ServerSocket(page.port, 0, InetAddress.getLoopbackAddress())) {
      Exception refusal =
          assertThrows(IllegalArgumentException.class, () -> startCounting(page.flag()));
      assertThat(
          refusal.getMessage(),
          startsWith("Cannot use --streamboxUiPort=" + other.getLocalPort() + ": Address already"));
    }
    String missing = "--savepointPath=" + folder.getRoot() + "/missing";
    assertThrows(IllegalArgumentException.class, () -> startCounting(page.flag(), missing));
    assertTrue(isClosed());
  }

  /** Reads a little of its input, for long enough to show its progress. */
  public static final class SlowJob {
    private static final class SleepFn extends DoFn<Long, Void> {
      @ProcessElement
      public void process() throws InterruptedException {
        Thread.sleep(10);
      }
    }

    public static void main(String[] flags) throws IOException {
      Pipeline pipeline = Runs.pipeline();
      pipeline.apply(GenerateSequence.from(0).to(100_000)).apply(ParDo.of(new SleepFn()));
      PipelineResult result = pipeline.run();
      result.waitUntilFinish(Duration.standardSeconds(8));
      result.cancel();
    }

    private SlowJob() {}
  }

  @Test
  public void aLongJobShowsItsProgressOnlyOnATerminal() throws Exception {
    String command = "exec \"$JAVA\" '" + SlowJob.class.getName() + "'";
    Process onTerminal = start("script", "--quiet", "--command", command, "/dev/null");
    Process onPipe = start("sh", "-c", command);
    Pattern line =
        Pattern.compile("StreamBox \\d+ s: \\S+ records, \\S+/s, \\d+% read, .* left\033\\[K\r");
    String shown = outputOf(onTerminal);
    assertTrue(shown, line.matcher(shown).find());
    // The program ends by erasing its progress line, with the escape sequence for that.
    assertTrue(shown, shown.endsWith("\r\033[K\r"));
    assertFalse(outputOf(onPipe).contains("StreamBox"));
  }

  private static Process start(String... command) throws IOException {
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().put("TERM", "xterm");
    builder.environment().put("JAVA", System.getProperty("java.home") + "/bin/java");
    builder.environment().put("CLASSPATH", System.getProperty("java.class.path"));
    return builder.start();
  }

  private static String outputOf(Process process) throws IOException {
    return new String(process.getInputStream().readAllBytes(), UTF_8);
  }
}
