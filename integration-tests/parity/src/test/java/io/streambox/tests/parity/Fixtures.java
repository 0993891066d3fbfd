package io.streambox.tests.parity;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;

/**
 * Inputs and servers that are set up on first use, and shared by all of {@link ParitySuite}'s test
 * cases and by the JVMs that it starts. Each is known by a string, such as a path or an address, in
 * a system property.
 */
final class Fixtures {
  private static final String PREFIX = "streambox.fixture.";

  private static boolean planOnly;

  private Fixtures() {}

  /** While this is set, pipelines are only planned, so they need no server and no other job. */
  static synchronized void setPlanOnly(boolean value) {
    planOnly = value;
  }

  static synchronized boolean isPlanOnly() {
    return planOnly;
  }

  /**
   * Like {@link #get}, for a fixture that is not needed until a pipeline runs. While pipelines are
   * only planned, this returns a placeholder.
   */
  static synchronized String getForRun(String name, Callable<String> setUp) {
    return planOnly ? "planned" : get(name, setUp);
  }

  /** Prepares something on a server, such as a table, unless pipelines are only planned. */
  static synchronized void prepareForRun(Runnable action) {
    if (!planOnly) {
      action.run();
    }
  }

  static synchronized String get(String name, Callable<String> setUp) {
    if (System.getProperty(PREFIX + name) == null) {
      try {
        System.setProperty(PREFIX + name, setUp.call());
      } catch (Exception e) {
        throw new IllegalStateException("Could not set up " + name, e);
      }
    }
    return System.getProperty(PREFIX + name);
  }

  /** Returns the flags that tell another JVM of the fixtures that have been set up so far. */
  static List<String> jvmFlags() {
    return System.getProperties().stringPropertyNames().stream()
        .filter(name -> name.startsWith(PREFIX))
        .map(name -> "-D" + name + "=" + System.getProperty(name))
        .toList();
  }

  /**
   * Makes a folder in the temporary directory, which integration-tests/parity/run makes for the
   * suite and then removes.
   */
  static Path newFolder(String prefix) throws IOException {
    return Files.createTempDirectory(prefix);
  }

  static int freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }

  static void atExit(Runnable stop) {
    Runtime.getRuntime().addShutdownHook(new Thread(stop));
  }
}
