package io.streambox.tests.support;

import java.util.Optional;
import java.util.stream.Stream;

/** A running {@code streambox-worker}. */
public final class Worker extends Server {
  private static Worker shared;

  public Worker(String... flags) {
    super(
        "streambox-worker",
        Stream.concat(Stream.of("--listen=127.0.0.1:0"), Stream.of(flags)).toList());
  }

  /**
   * Returns the worker that every job of this JVM uses, if the JVM was given {@code
   * -Dstreambox.throughWorker=true}.
   */
  public static synchronized Optional<Worker> shared() {
    if (shared == null && Boolean.getBoolean("streambox.throughWorker")) {
      shared = new Worker();
      Runtime.getRuntime().addShutdownHook(new Thread(shared::close));
    }
    return Optional.ofNullable(shared);
  }

  public String flag() {
    return "--streamboxWorker=" + address;
  }
}
