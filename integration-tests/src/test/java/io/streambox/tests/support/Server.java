package io.streambox.tests.support;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;

/** One of the programs in dist/bin, running. */
public class Server implements AutoCloseable {
  private static final Pattern READY = Pattern.compile("is listening on (\\S+)");

  public final Process process;
  public final String address;

  public Server(String program, List<String> flags) {
    List<String> command = new ArrayList<>(List.of("../dist/bin/" + program));
    command.addAll(flags);
    try {
      process = new ProcessBuilder(command).redirectErrorStream(true).start();
    } catch (IOException e) {
      throw new UncheckedIOException("Run scripts/build first", e);
    }
    CompletableFuture<String> ready = new CompletableFuture<>();
    Thread relay = new Thread(() -> relayOutput(ready), program);
    relay.setDaemon(true);
    relay.start();
    address = ready.join();
  }

  private void relayOutput(CompletableFuture<String> ready) {
    try (BufferedReader output = process.inputReader(StandardCharsets.UTF_8)) {
      for (String line; (line = output.readLine()) != null; ) {
        System.err.println(line);
        READY.matcher(line).results().forEach(match -> ready.complete(match.group(1)));
      }
    } catch (IOException killed) {
      ready.completeExceptionally(killed);
    }
    ready.completeExceptionally(new IllegalStateException("The server did not start"));
  }

  @Override
  public final void close() {
    process.destroy();
    process.onExit().join();
  }
}
