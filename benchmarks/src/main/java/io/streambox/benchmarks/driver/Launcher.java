package io.streambox.benchmarks.driver;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.streambox.benchmarks.jobs.Measurement;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Runs jobs one at a time, each in a fresh JVM. */
final class Launcher {
  /** What a job printed, and how long its whole process lived. */
  record Outcome(String output, double wallSeconds) {}

  private final Path module;
  private final int cores;
  private final int threads;
  private final Duration timeout;
  private final boolean isForCluster;

  /**
   * Creates a launcher. {@code module} is the folder of the benchmarks, which must have been built.
   */
  Launcher(Path module, int cores, Duration timeout) {
    this(module, cores, cores, timeout, false);
  }

  private Launcher(Path module, int cores, int threads, Duration timeout, boolean isForCluster) {
    this.isForCluster = isForCluster;
    this.threads = threads;
    this.module = module;
    this.cores = cores;
    this.timeout = timeout;
  }

  Launcher withThreads(int parallelism) {
    return new Launcher(module, cores, parallelism, timeout, isForCluster);
  }

  Launcher onCores(int count) {
    return new Launcher(module, count, count, timeout, isForCluster);
  }

  /** Returns a launcher whose StreamBox jobs also have streambox-flink on their classpath. */
  Launcher forCluster(int parallelism) {
    return new Launcher(module, cores, parallelism, timeout, true);
  }

  Path module() {
    return module;
  }

  /** Returns the path of the load generator, which {@code scripts/bench} builds. */
  Path loadProgram() {
    return module.resolveSibling("build/bench/benchmarks/native/ingress_load");
  }

  /** Where {@code scripts/bench} looks for figures to chart. */
  Path resultsFolder() {
    return module.resolveSibling("build/results");
  }

  /**
   * Writes the benchmarks' settings for Flink and the given extra lines to a folder, and returns
   * the flag that names the folder.
   */
  String configureFlink(Path folder, List<String> more) {
    try {
      List<String> lines = new ArrayList<>(Files.readAllLines(module.resolve("flink/config.yaml")));
      lines.addAll(more);
      Files.write(Files.createDirectories(folder).resolve("config.yaml"), lines);
      return "--flinkConfDir=" + folder;
    } catch (IOException e) {
      throw new JobFailedException("could not write Flink's settings in " + folder, e);
    }
  }

  /** Ends any job still running, which would otherwise spoil the next measurement. */
  static void killJobs() {
    ProcessHandle.current().children().forEach(ProcessHandle::destroyForcibly);
  }

  Measurement measure(Runner runner, List<String> jvmFlags, String job, List<String> jobFlags) {
    return Measurement.parse(run(runner, jvmFlags, job, jobFlags).output());
  }

  Outcome run(Runner runner, List<String> jvmFlags, Class<?> job, List<String> jobFlags) {
    return run(runner, jvmFlags, job.getName(), jobFlags);
  }

  private Outcome run(Runner runner, List<String> jvmFlags, String job, List<String> jobFlags) {
    String what = "%s %s on %s".formatted(job, String.join(" ", jobFlags), runner);
    try {
      Path log = Files.createTempFile("streambox-bench", ".log");
      try {
        return execute(what, command(runner, jvmFlags, job, jobFlags), log);
      } finally {
        Files.delete(log);
      }
    } catch (IOException e) {
      throw new JobFailedException("could not run " + what, e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new JobFailedException("stopped waiting for " + what, e);
    }
  }

  private List<String> command(
      Runner runner, List<String> jvmFlags, String job, List<String> jobFlags) throws IOException {
    List<String> command = new ArrayList<>(Machine.confineTo(cores));
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(jvmFlags);
    command.addAll(List.of("-cp", classpath(runner), job, "--parallelism=" + threads));
    for (String flag : runner.flags(module)) {
      // A flag that the job gives overrides the runner's default for it.
      if (jobFlags.stream().noneMatch(own -> own.startsWith(flag.replaceFirst("=.*", "=")))) {
        command.add(flag);
      }
    }
    command.addAll(jobFlags);
    return command;
  }

  private String classpath(Runner runner) throws IOException {
    Path target = module.resolve("target");
    String name =
        isForCluster && runner == Runner.STREAMBOX ? "streambox-on-flink" : runner.classpathName;
    Path dependencies = target.resolve(name + ".classpath");
    return target.resolve("benchmarks.jar")
        + File.pathSeparator
        + Files.readString(dependencies).strip();
  }

  private Outcome execute(String what, List<String> command, Path log)
      throws IOException, InterruptedException {
    ProcessBuilder builder =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
    long startNanos = System.nanoTime();
    Process process = builder.start();
    try {
      boolean ended = process.waitFor(timeout.toSeconds(), TimeUnit.SECONDS);
      double wallSeconds = (System.nanoTime() - startNanos) / 1e9;
      String output = new String(Files.readAllBytes(log), UTF_8);
      if (!ended) {
        throw new JobFailedException(
            "%s was still running after %d s:%n%s".formatted(what, timeout.toSeconds(), output));
      }
      if (process.exitValue() != 0) {
        throw new JobFailedException(
            "%s exited with status %d:%n%s".formatted(what, process.exitValue(), output));
      }
      return new Outcome(output, wallSeconds);
    } finally {
      process.destroyForcibly();
    }
  }
}
