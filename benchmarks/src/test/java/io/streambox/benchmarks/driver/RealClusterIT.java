package io.streambox.benchmarks.driver;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.SharedFolder;
import io.streambox.benchmarks.jobs.ClusterJob;
import io.streambox.benchmarks.workloads.Workloads;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.AfterClass;
import org.junit.BeforeClass;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;

/** The benchmarks' pipelines on a cluster of three processes, each of which has only Flink. */
public final class RealClusterIT {
  private static final long RECORDS = 2_300_000;
  private static final Path MODULE = Path.of("").toAbsolutePath();
  private static final String FLINK_CLI = "org.apache.flink.client.cli.CliFrontend";
  private static final Launcher LAUNCHER =
      new Launcher(MODULE, Machine.cores(), Duration.ofMinutes(10));
  private static final Map<String, Digest> EXPECTED = new HashMap<>();
  private static LocalCluster cluster;

  @Rule public final Timeout timeout = Timeout.seconds(900);
  @Rule public final TemporaryFolder temporary = new TemporaryFolder();

  @BeforeClass
  public static void startCluster() {
    cluster = new LocalCluster(MODULE, /* slotsEach= */ 2);
    ClusterSuite.WORKLOADS.forEach(
        name -> EXPECTED.put(name, Workloads.named(name).expected(ClusterJob.inputOf(RECORDS))));
  }

  @AfterClass
  public static void stopCluster() {
    System.err.println(cluster.log());
    cluster.close();
  }

  private List<String> flags(String folder, String... more) {
    List<String> flags = new ArrayList<>(List.of(more));
    flags.addAll(
        List.of(
            "--workloads=" + String.join(",", ClusterSuite.WORKLOADS),
            "--records=" + RECORDS,
            "--folder=" + folder(folder)));
    return flags;
  }

  private Path folder(String name) {
    return temporary.getRoot().toPath().resolve(name);
  }

  /**
   * Returns a folder for each workload of a job. Through it the job reports a digest (the count and
   * checksum of its results), and the test holds (pauses) and releases the job's sources.
   */
  private Stream<SharedFolder> folders(String name) {
    return ClusterSuite.WORKLOADS.stream()
        .map(workload -> ClusterJob.folderOf(folder(name), workload));
  }

  private CompletableFuture<?> submit(int parallelism, String folder, String... more) {
    List<String> flags = flags(folder, more);
    flags.addAll(
        List.of(
            "--flinkMaster=" + cluster.address,
            "--checkpointingInterval=1000",
            "--stateBackendStoragePath=" + folder("checkpoints")));
    return CompletableFuture.runAsync(
        () ->
            LAUNCHER
                .forCluster(parallelism)
                .run(Runner.STREAMBOX, List.of("-XX:TieredStopAtLevel=1"), ClusterJob.class, flags),
        task -> new Thread(task).start());
  }

  private void assertRight(String folder) {
    assertEquals(
        ClusterSuite.WORKLOADS.stream().map(EXPECTED::get).toList(),
        folders(folder).map(SharedFolder::takeDigest).toList());
  }

  private static JsonNode checkpoints(String job) {
    return cluster.get("jobs/" + job + "/checkpoints").path("counts");
  }

  /**
   * Submits the job, and returns once it is paused in the middle of each stream and has a
   * checkpoint there.
   */
  private CompletableFuture<?> submitAndHold(String folder, int parallelism) {
    folders(folder).forEach(SharedFolder::hold);
    CompletableFuture<?> job = submit(parallelism, folder, "--numberOfExecutionRetries=20");
    cluster.await(() -> job.isDone() || folders(folder).allMatch(SharedFolder::isHolding));
    // The next checkpoint to complete may have begun before the pause, so two are awaited.
    int before = checkpoints(cluster.newestJob()).path("completed").asInt();
    cluster.await(
        () ->
            job.isDone()
                || checkpoints(cluster.newestJob()).path("completed").asInt() > before + 1);
    // This throws if the job has failed.
    job.getNow(null);
    return job;
  }

  private static void runFlinkCli(List<String> arguments) throws Exception {
    ProcessBuilder command = cluster.program(FLINK_CLI, "-XX:TieredStopAtLevel=1");
    command.command().addAll(arguments);
    int status = command.start().waitFor();
    assertEquals(cluster.log(), 0, status);
  }

  @Test
  public void theEmbeddedEngineGivesTheSameResults() {
    LAUNCHER.run(Runner.STREAMBOX, List.of(), ClusterJob.class, flags("embedded"));
    assertRight("embedded");
  }

  @Test
  public void aTaskManagerThatIsKilledChangesNoResult() throws Exception {
    CompletableFuture<?> job = submitAndHold("killed", 4);
    folders("killed").forEach(SharedFolder::release);
    cluster.killAndReplaceATaskManager();
    job.join();
    assertRight("killed");
    assertTrue(checkpoints(cluster.newestJob()).path("restored").asInt() > 0);
  }

  @Test
  public void aSavepointOfTwoSubtasksRestoresInOneAndInThreeWhichShareATaskManager()
      throws Exception {
    CompletableFuture<?> first = submitAndHold("saved", 2);
    runFlinkCli(
        List.of("stop", "--savepointPath", folder("savepoints").toString(), cluster.newestJob()));
    first.join();
    String savepoint = "--savepointPath=" + folder("savepoints").toFile().listFiles()[0];

    // Restored sources still watch the folders of the job "saved", so they stay paused until those
    // are released, once both new jobs have their slots.
    CompletableFuture<?> three = submit(3, "three", savepoint);
    CompletableFuture<?> one = submit(1, "one", savepoint);
    cluster.await(
        () ->
            three.isDone()
                || one.isDone()
                || (cluster.get("overview").path("jobs-running").asInt() == 2
                    && cluster.get("overview").path("slots-available").asInt() == 0));
    folders("saved").forEach(SharedFolder::release);
    CompletableFuture.allOf(three, one).join();
    assertRight("three");
    assertRight("one");
  }

  @Test
  public void flinkRunSubmitsToItsOwnCluster() throws Exception {
    List<String> arguments =
        new ArrayList<>(List.of("run", "-p", "2", "-c", ClusterJob.class.getName()));
    for (String jar :
        Files.readString(MODULE.resolve("target/streambox-on-flink.classpath"))
            .strip()
            .split(":", -1)) {
      arguments.addAll(List.of("-C", Path.of(jar).toUri().toString()));
    }
    arguments.add(MODULE.resolve("target/benchmarks.jar").toString());
    arguments.addAll(flags("run", "--runner=StreamBoxRunner", "--jobName=by-flink-run"));
    runFlinkCli(arguments);
    assertRight("run");
    assertEquals("by-flink-run", cluster.get("jobs/" + cluster.newestJob()).path("name").asText());
  }
}
