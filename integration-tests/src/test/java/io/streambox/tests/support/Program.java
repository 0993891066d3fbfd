package io.streambox.tests.support;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/** A short-lived process whose output fits in a pipe. Closing this object kills the process. */
public final class Program implements AutoCloseable {
  private final Process process;

  public Program(ProcessBuilder command) {
    try {
      process = command.redirectErrorStream(true).start();
    } catch (IOException e) {
      throw new UncheckedIOException("Run scripts/build first", e);
    }
  }

  /** Starts {@code streambox-send}. */
  public static Program send(String address, String... arguments) {
    List<String> command = new ArrayList<>(List.of("../dist/bin/streambox-send", address));
    command.addAll(List.of(arguments));
    return new Program(new ProcessBuilder(command));
  }

  /** Writes to the process's standard input. */
  public Program type(String input) throws IOException {
    process.getOutputStream().write(input.getBytes(StandardCharsets.UTF_8));
    process.getOutputStream().flush();
    return this;
  }

  /**
   * Closes the process's input and waits for it to exit. Returns its exit status and its output,
   * like {@code "0: Done"}.
   */
  public String finish() throws IOException, InterruptedException {
    process.getOutputStream().close();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    return process.waitFor() + ": " + output.strip();
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
