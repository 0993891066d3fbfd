package io.streambox.benchmarks.check;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** What Linux knows about this JVM, its native code included. */
public final class ThisProcess {
  private ThisProcess() {}

  public static Duration cpuTime() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
  }

  public static long peakResidentBytes() {
    return 1024 * Long.parseLong(status("VmHWM").replace(" kB", ""));
  }

  /** The CPUs this process may run on, in the kernel's list format, such as {@code 0-3,8}. */
  public static String allowedCpus() {
    return status("Cpus_allowed_list");
  }

  private static String status(String field) {
    String prefix = field + ":";
    try {
      return Files.readAllLines(Path.of("/proc/self/status")).stream()
          .filter(line -> line.startsWith(prefix))
          .map(line -> line.substring(prefix.length()).strip())
          .findFirst()
          .orElseThrow(() -> new IOException("/proc/self/status has no " + field));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
