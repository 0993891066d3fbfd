package io.streambox.tests;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.hasItem;
import static org.hamcrest.Matchers.instanceOf;
import static org.hamcrest.Matchers.matchesPattern;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.streambox.tests.support.BootHarness;
import io.streambox.tests.support.Runs;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.apache.beam.fn.harness.ExternalWorkerService;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.coders.CustomCoder;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.coders.StringUtf8Coder;
import org.apache.beam.sdk.coders.VarLongCoder;
import org.apache.beam.sdk.fn.server.GrpcFnServer;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.metrics.Metrics;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.state.CombiningState;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.ValueState;
import org.apache.beam.sdk.testing.TestStream;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.values.KV;
import org.joda.time.Instant;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;

/** The places where an SDK harness can run, and the ways in which it can fail. */
public class HarnessTest {
  @Rule public final Timeout timeout = Timeout.seconds(300);
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  /** Reports through metrics, because metrics can reach the test from another process. */
  @SuppressWarnings("unused") // Beam finds the spec by reflection.
  private static final class TotalFn extends DoFn<KV<String, Long>, Void> {
    @StateId("total")
    private final StateSpec<CombiningState<Long, long[], Long>> totalSpec =
        StateSpecs.combining(Sum.ofLongs());

    @ProcessElement
    public void process(
        @Element KV<String, Long> pair,
        @StateId("total") CombiningState<Long, long[], Long> total) {
      total.add(pair.getValue());
    }

    @OnWindowExpiration
    public void report(@StateId("total") CombiningState<Long, long[], Long> total) {
      Logger.getLogger("user").warning("the total is " + total.read());
      Metrics.counter("test", "total").inc(total.read());
      Metrics.counter("test", "process").inc(ProcessHandle.current().pid());
    }
  }

  /** Returns the id of the process that ran the user's code. */
  private static long runTotal(String... flags) {
    Pipeline pipeline = fnApiPipeline(flags);
    pipeline
        .apply(GenerateSequence.from(0).to(100))
        .apply(WithKeys.of("k"))
        .apply(ParDo.of(new TotalFn()));
    PipelineResult job = pipeline.run();
    assertEquals(PipelineResult.State.DONE, job.waitUntilFinish());
    assertEquals(4950, Runs.counter(job, "total"));
    return Runs.counter(job, "process");
  }

  private static Pipeline fnApiPipeline(String... flags) {
    return Runs.pipeline(
        Stream.concat(Stream.of(Runs.FN_API), Stream.of(flags)).toArray(String[]::new));
  }

  private Path script(String name, String body) throws IOException {
    Path file = Files.writeString(folder.newFile(name).toPath(), "#!/bin/sh\n" + body + "\n");
    assertTrue(file.toFile().setExecutable(true));
    return file;
  }

  /** Returns the flags that start each harness as a process that runs this shell script. */
  private String[] flagsToRunScript(String body) throws IOException {
    return new String[] {
      "--defaultEnvironmentType=PROCESS",
      "--defaultEnvironmentConfig={\"command\": \"" + script("harness", body) + "\"}"
    };
  }

  /** Returns a shell command that starts a real Java harness with the script's arguments. */
  private static String bootCommand() {
    return "exec " + BootHarness.commandFor(BootHarness.class) + " \"$@\"";
  }

  private static String failureOf(Runnable job) {
    return assertThrows(Pipeline.PipelineExecutionException.class, job::run).getMessage();
  }

  @Test
  public void embeddedAndLoopbackHarnessesLeaveNoThreadsThatKeepTheProcessAlive() throws Exception {
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    assertEquals(ProcessHandle.current().pid(), runTotal());
    assertEquals(ProcessHandle.current().pid(), runTotal("--defaultEnvironmentType=LOOPBACK"));
    Runs.await(
        () ->
            Thread.getAllStackTraces().keySet().stream()
                .allMatch(
                    thread ->
                        before.contains(thread)
                            || (thread.isDaemon() && !thread.getName().startsWith("pool-"))));
  }

  @Test
  @SuppressWarnings("try") // Beam's close() may throw anything.
  public void anExternalPoolSuppliesTheHarness() throws Exception {
    PipelineOptions options = PipelineOptionsFactory.fromArgs("--enableLogViaFnApi=false").create();
    try (GrpcFnServer<ExternalWorkerService> pool = new ExternalWorkerService(options).start()) {
      assertEquals(
          ProcessHandle.current().pid(),
          runTotal(
              "--defaultEnvironmentType=EXTERNAL",
              "--defaultEnvironmentConfig=" + pool.getApiServiceDescriptor().getUrl()));
    }
  }

  @Test
  public void aProcessIsStartedHeardAndStopped() throws Exception {
    Queue<String> logged = new ConcurrentLinkedQueue<>();
    Handler listener =
        new Handler() {
          @Override
          public void publish(LogRecord record) {
            logged.add(String.valueOf(record.getMessage()));
          }

          @Override
          public void flush() {}

          @Override
          public void close() {}
        };
    Logger.getLogger("").addHandler(listener);
    try {
      long process = runTotal(flagsToRunScript(bootCommand()));
      assertNotEquals(ProcessHandle.current().pid(), process);
      assertFalse(ProcessHandle.of(process).filter(ProcessHandle::isAlive).isPresent());
      assertThat(logged, hasItem(containsString("the total is 4950")));
    } finally {
      Logger.getLogger("").removeHandler(listener);
    }
  }

  /** The runner's side of {@link #aContainerIsStartedAndRemoved}. */
  public static void main(String[] args) {
    runTotal("--defaultEnvironmentType=DOCKER", "--defaultEnvironmentConfig=an-image");
  }

  /** A script stands in for Docker, and runs the harness as a plain process. */
  @Test
  public void aContainerIsStartedAndRemoved() throws Exception {
    script("harness", bootCommand());
    script(
        "docker",
        """
        cd "$(dirname "$0")"
        echo "$@" >> calls
        case $1 in
          run) ./harness "$@" > /dev/null 2>&1 & echo $! > pid; printf '%064d\\n' 0 ;;
          inspect) kill -0 "$(cat pid)" && echo true ;;
          kill) kill "$(cat pid)" ;;
        esac
        exit 0""");
    ProcessBuilder runner =
        new ProcessBuilder("sh", "-c", BootHarness.commandFor(HarnessTest.class))
            .redirectErrorStream(true);
    runner
        .environment()
        .merge("PATH", folder.getRoot().toString(), (path, first) -> first + ":" + path);
    Process process = runner.start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertEquals(output, 0, process.waitFor());
    assertThat(
        Files.readString(folder.getRoot().toPath().resolve("calls")),
        matchesPattern("(?s).*run [^\n]* an-image --id=.*\nrm 0+\n"));
  }

  @Test
  public void aProcessThatExitsAtOnceFailsTheJob() throws IOException {
    String[] flags = flagsToRunScript("exit 3");
    assertThat(
        failureOf(() -> runTotal(flags)),
        allOf(containsString("did not start"), containsString("exit code 3")));
  }

  @Test
  public void aProcessThatNeverConnectsFailsTheJobAndIsStopped() throws IOException {
    Path pid = folder.newFile().toPath();
    String[] flags = flagsToRunScript("echo $$ > '" + pid + "'; exec sleep 600");
    assertThat(
        failureOf(() -> runTotal(flags[0], flags[1], "--streamboxHarnessStartSeconds=1")),
        containsString("had not connected after 1 s"));
    assertFalse(
        ProcessHandle.of(Long.parseLong(Files.readString(pid).strip()))
            .filter(ProcessHandle::isAlive)
            .isPresent());
  }

  @Test
  public void aPoolThatIsNotThereFailsTheJob() throws IOException {
    try (Socket unlistened = new Socket()) {
      unlistened.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
      String address = "--defaultEnvironmentConfig=localhost:" + unlistened.getLocalPort();
      assertThat(
          failureOf(() -> runTotal("--defaultEnvironmentType=EXTERNAL", address)),
          allOf(
              containsString("did not start"),
              containsString("localhost:" + unlistened.getLocalPort())));
    }
  }

  private static final class CrashFn extends DoFn<Long, Long> {
    @ProcessElement
    public void process() {
      Runtime.getRuntime().halt(9);
    }
  }

  @Test
  public void aProcessThatDiesMidBundleFailsTheJob() throws IOException {
    Pipeline pipeline = fnApiPipeline(flagsToRunScript(bootCommand()));
    pipeline.apply(Create.of(1L)).apply(ParDo.of(new CrashFn()));
    assertThat(failureOf(pipeline.run()::waitUntilFinish), containsString("harness has died"));
  }

  private static final class CountingCoder extends CustomCoder<Long> {
    static final AtomicInteger DECODED = new AtomicInteger();

    @Override
    public void encode(Long value, OutputStream out) throws IOException {
      VarLongCoder.of().encode(value, out);
    }

    @Override
    public Long decode(InputStream in) throws IOException {
      DECODED.incrementAndGet();
      return VarLongCoder.of().decode(in);
    }
  }

  @SuppressWarnings("unused") // Beam finds the spec by reflection.
  private static final class NumberFn extends DoFn<KV<String, Long>, Long> {
    @StateId("seen")
    private final StateSpec<ValueState<Long>> seenSpec = StateSpecs.value(new CountingCoder());

    @StartBundle
    public void start() {
      Metrics.counter("test", "bundles").inc();
    }

    @ProcessElement
    public void process(@StateId("seen") ValueState<Long> seen, OutputReceiver<Long> out) {
      long number = Objects.requireNonNullElse(seen.read(), 0L);
      seen.write(number + 1);
      out.output(number);
    }
  }

  @Test
  public void aHarnessKeepsStateInItsCacheBetweenBundles() {
    TestStream.Builder<KV<String, Long>> script =
        TestStream.create(KvCoder.of(StringUtf8Coder.of(), VarLongCoder.of()));
    for (long i = 0; i < 5; i++) {
      script = script.addElements(KV.of("k", i)).advanceWatermarkTo(Instant.ofEpochMilli(i));
    }
    TestStream<KV<String, Long>> stream = script.advanceWatermarkToInfinity();
    Runs.Run<Long> run =
        Runs.onStreamBox(p -> p.apply(stream).apply(ParDo.of(new NumberFn())), Runs.FN_API);

    assertEquals(Set.of(0L, 1L, 2L, 3L, 4L), Set.copyOf(run.outputs().values()));
    assertEquals(5, Runs.counter(run.result(), "bundles"));
    // The harness would have decoded the state if it had fetched it from the runner again.
    assertEquals(0, CountingCoder.DECODED.get());
  }

  @Test
  public void aUsersExceptionComesBackWithItsClassAndStep() {
    Pipeline pipeline = fnApiPipeline();
    // The DoFn throws IOException("disk on fire") as it processes an element.
    pipeline
        .apply(Create.of(1L))
        .apply("Guilty", ParDo.of(new JobControlTest.RecordCallsFn("process")));
    Exception thrown =
        assertThrows(Pipeline.PipelineExecutionException.class, pipeline.run()::waitUntilFinish);
    assertThat(thrown.getCause(), instanceOf(IOException.class));
    assertThat(
        thrown.getMessage(), allOf(containsString("'Guilty"), containsString("disk on fire")));
  }
}
