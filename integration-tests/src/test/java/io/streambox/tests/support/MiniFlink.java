package io.streambox.tests.support;

import java.io.File;
import java.io.FileOutputStream;
import java.time.Duration;
import java.util.List;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.Stream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.MetricOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;

/** A Flink cluster of four task slots in this JVM, whose tasks share the tests' static fields. */
public final class MiniFlink {
  private static final String LOOPBACK = "127.0.0.1";
  private static final String MANAGED_MEMORY = System.getProperty("streambox.flinkMemory", "16g");
  private static MiniFlink shared;

  public final MiniCluster cluster;
  private final File emptyJar = File.createTempFile("streambox-nothing", ".jar");

  private MiniFlink() throws Exception {
    Configuration config =
        new Configuration()
            .set(RestOptions.ADDRESS, LOOPBACK)
            .set(RestOptions.BIND_ADDRESS, LOOPBACK)
            .set(RestOptions.BIND_PORT, "0")
            .set(HeartbeatManagerOptions.HEARTBEAT_INTERVAL, Duration.ofSeconds(1))
            .set(MetricOptions.METRIC_FETCHER_UPDATE_INTERVAL, Duration.ofMillis(200))
            .set(JobManagerOptions.BIND_HOST, LOOPBACK)
            .set(TaskManagerOptions.BIND_HOST, LOOPBACK)
            .set(TaskManagerOptions.MANAGED_MEMORY_SIZE, MemorySize.parse(MANAGED_MEMORY))
            .set(TaskManagerOptions.NETWORK_MEMORY_MIN, MemorySize.parse("256m"))
            .set(TaskManagerOptions.NETWORK_MEMORY_MAX, MemorySize.parse("256m"));
    cluster =
        new MiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(config)
                .setNumSlotsPerTaskManager(4)
                .build());
    cluster.start();
    emptyJar.deleteOnExit();
    new JarOutputStream(new FileOutputStream(emptyJar), new Manifest()).close();
  }

  public static synchronized MiniFlink shared() {
    try {
      shared = shared == null ? new MiniFlink() : shared;
      return shared;
    } catch (Exception e) {
      throw new IllegalStateException("Could not start Flink", e);
    }
  }

  public String address() {
    return LOOPBACK + ":" + cluster.getRestAddress().join().getPort();
  }

  /** Returns a pipeline that will run on this cluster. */
  public Pipeline pipeline(String... others) {
    Stream<String> all =
        Stream.of(flags(), List.of("--runner=StreamBoxRunner"), List.of(others))
            .flatMap(List::stream);
    return Pipeline.create(PipelineOptionsFactory.fromArgs(all.toArray(String[]::new)).create());
  }

  /**
   * Returns the flags that submit a job here. They ship no classes, so the tasks use this JVM's
   * classes.
   */
  public List<String> flags() {
    return List.of("--flinkMaster=" + address(), "--filesToStage=" + emptyJar);
  }
}
