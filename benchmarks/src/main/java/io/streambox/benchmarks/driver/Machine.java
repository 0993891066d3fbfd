package io.streambox.benchmarks.driver;

import io.streambox.benchmarks.check.ThisProcess;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The hardware and JVM that a report's figures belong to. */
public final class Machine {
  private Machine() {}

  static int cores() {
    return Runtime.getRuntime().availableProcessors();
  }

  static String describe(int coresUsed) {
    return "Machine: %s, %d of %d cores; %s %s"
        .formatted(
            cpuModel(), coresUsed, cores(), System.getProperty("java.vm.name"), Runtime.version());
  }

  /**
   * Returns a command prefix that confines a process, with its GC and JIT threads, to this many
   * cores.
   */
  static List<String> confineTo(int cores) {
    return cores == cores()
        ? List.of()
        : List.of("taskset", "--cpu-list", firstCpus(ThisProcess.allowedCpus(), cores));
  }

  static String firstCpus(String cpuList, int count) {
    return Arrays.stream(cpuList.split(","))
        .map(range -> range.split("-"))
        .flatMapToInt(
            ends ->
                IntStream.rangeClosed(
                    Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1])))
        .limit(count)
        .mapToObj(Integer::toString)
        .collect(Collectors.joining(","));
  }

  private static String cpuModel() {
    try {
      return Files.readAllLines(Path.of("/proc/cpuinfo")).stream()
          .filter(line -> line.startsWith("model name"))
          .map(line -> line.substring(line.indexOf(':') + 1).strip())
          .findFirst()
          .orElse(System.getProperty("os.arch"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static int freePort() {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    } catch (IOException e) {
      throw new JobFailedException("could not find a free port", e);
    }
  }
}
