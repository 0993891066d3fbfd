package io.streambox.benchmarks.driver;

import java.nio.file.Path;
import java.util.List;

/** The runners compared. Each name, in lower case, is also that of a classpath file. */
enum Runner {
  STREAMBOX("StreamBox") {
    @Override
    List<String> flags(Path module) {
      return List.of("--runner=StreamBoxRunner");
    }
  },

  FLINK("Flink") {
    @Override
    List<String> flags(Path module) {
      return List.of(
          "--runner=FlinkRunner",
          "--fasterCopy",
          "--objectReuse",
          "--disableMetrics",
          "--maxBundleSize=1000000",
          "--maxBundleTimeMills=10000",
          "--flinkConfDir=" + module.resolve("flink"),
          "--credentialFactoryClass="
              + "org.apache.beam.sdk.extensions.gcp.auth.NoopCredentialFactory");
    }
  };

  private final String label;

  Runner(String label) {
    this.label = label;
  }

  /** Its pipeline options besides {@code --parallelism}, given the benchmarks directory. */
  abstract List<String> flags(Path module);

  @Override
  public String toString() {
    return label;
  }
}
