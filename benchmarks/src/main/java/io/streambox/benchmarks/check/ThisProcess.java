package io.streambox.benchmarks.check;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** What Linux knows about this JVM, its native code included. */
public final class ThisProcess {
  /** Linux gives times in /proc in hundredths of a second. */
  private static final Duration CLOCK_TICK = Duration.ofMillis(10);

  private ThisProcess() {}

  public static Duration cpuTime() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
  }

  /** Returns the user and system time of all the child processes that have been waited for. */
  public static Duration cpuTimeOfEndedChildren() {
    try {
      String stat = Files.readString(Path.of("/proc/self/stat"));
      // These are cutime and cstime, counted from the end of the program's name in parentheses.
      String[] fields = stat.substring(stat.lastIndexOf(')')).split(" ", -1);
      return CLOCK_TICK.multipliedBy(Long.parseLong(fields[14]) + Long.parseLong(fields[15]));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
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
