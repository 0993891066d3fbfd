package io.streambox.beam.internal.options;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

public class FlinkFlagsTest {
  @Rule public final TemporaryFolder temporary = new TemporaryFolder();

  private static JobSettings parse(String... flags) {
    return JobSettings.from(PipelineOptionsFactory.fromArgs(flags).create());
  }

  private static void assertRefused(String expected, String... flags) {
    Runnable run =
        () ->
            Pipeline.create(
                    PipelineOptionsFactory.fromArgs(
                            Stream.concat(Stream.of("--runner=StreamBoxRunner"), Stream.of(flags))
                                .toArray(String[]::new))
                        .create())
                .run();
    String message = assertThrows(IllegalArgumentException.class, run::run).getMessage();
    assertTrue(message, message.contains(expected));
  }

  @Test
  public void onlyAnAddressMeansACluster() {
    assertFalse(parse().flink().isOnCluster());
    assertFalse(parse("--flinkMaster=[local]").flink().isOnCluster());
    assertEquals("http://jobs:8081", parse("--flinkMaster=jobs").flink().address().toString());
    assertEquals(
        "http://[::1]:99", parse("--flinkMaster=http://[::1]:99/").flink().address().toString());
    assertRefused("--flinkMaster must be HOST:PORT", "--flinkMaster=jobs:99999");
    assertRefused("add io.streambox:streambox-flink", "--flinkMaster=jobs:8081");
  }

  @Test
  public void aFlagWithNoEffectGetsANoticeUnlessItHasItsDefault() {
    assertEquals(
        List.of(
            "--checkpointTimeoutMillis has no effect: the job is not on a Flink cluster",
            "--operatorChaining has no effect: steps are always fused"),
        parse(
                "--objectReuse",
                "--operatorChaining=false",
                "--fasterCopy=false",
                "--checkpointingMode=EXACTLY_ONCE",
                "--checkpointTimeoutMillis=5")
            .flink()
            .notices());
    assertEquals(
        List.of(), parse("--flinkMaster=jobs", "--checkpointTimeoutMillis=5").flink().notices());
  }

  @Test
  public void flinksStoragePathStandsInForTheCheckpointDir() {
    String flag = "--stateBackendStoragePath=file:///var/counts";
    assertEquals(
        Path.of("/var/counts"), parse(flag, "--checkpointingInterval=50").recovery().folder());
    assertFalse(parse(flag).recovery().takesCheckpoints());
    assertEquals(
        List.of("--stateBackendStoragePath has no effect: the job takes no checkpoints"),
        parse(flag).flink().notices());
    assertTrue(
        parse("--flinkMaster=jobs", "--checkpointingInterval=50").recovery().takesCheckpoints());
  }

  @Test
  public void whatWouldWeakenAGuaranteeIsRefused() throws Exception {
    assertRefused("--stateBackendFactory cannot be used", "--stateBackendFactory=my.Backend");
    assertRefused(
        "--stateBackendStoragePath must be a path",
        "--stateBackendStoragePath=s3://bucket",
        "--checkpointingInterval=50");
    String flag = "--flinkConfDir=" + temporary.getRoot();
    Path file = temporary.getRoot().toPath().resolve("config.yaml");
    for (String yaml :
        List.of(
            "execution.checkpointing.interval: 1s\n",
            "execution:\n  checkpointing:\n    mode: EXACTLY_ONCE\n    interval: 1s\n")) {
      Files.writeString(file, yaml);
      assertRefused("--flinkConfDir turns checkpoints on", flag);
    }
    // This file does not turn checkpoints on. The one notice says that --flinkConfDir has no
    // effect.
    Files.writeString(file, "# execution.checkpointing.interval: 1s\nheartbeat.interval: 5\n");
    assertEquals(1, parse(flag).flink().notices().size());
  }
}
