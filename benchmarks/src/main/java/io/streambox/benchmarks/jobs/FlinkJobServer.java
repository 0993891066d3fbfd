package io.streambox.benchmarks.jobs;

/**
 * Starts Beam's job server for Flink, without that server's own {@code main}, which would also set
 * up Google Cloud's storage.
 */
public final class FlinkJobServer {
  private FlinkJobServer() {}

  public static void main(String[] args) throws ReflectiveOperationException {
    // The Flink runner is not on the compile classpath, so that no other class here can depend on
    // it.
    Class<?> driver = Class.forName("org.apache.beam.runners.flink.FlinkJobServerDriver");
    ((Runnable) driver.getMethod("fromParams", String[].class).invoke(null, (Object) args)).run();
  }
}
