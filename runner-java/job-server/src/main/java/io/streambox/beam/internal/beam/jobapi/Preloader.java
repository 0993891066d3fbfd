package io.streambox.beam.internal.beam.jobapi;

import io.streambox.beam.internal.engine.NativeLibrary;
import io.streambox.beam.internal.threads.Daemons;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.Struct;
import org.apache.beam.vendor.guava.v32_1_2_jre.com.google.common.util.concurrent.Uninterruptibles;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Does the slowest initialisation that the first job would otherwise do, on a thread of its own,
 * while the server starts listening and the client builds its pipeline. Thread-safe.
 */
final class Preloader implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Preloader.class);

  private final Thread thread = Daemons.named("streambox-preloader").newThread(Preloader::preload);

  void start() {
    thread.start();
  }

  private static void preload() {
    try {
      OptionsRegistry.initialiseEmpty();
      // Beam builds a proxy class for each interface of options that a job reads.
      PortableFlags.toSettings(Struct.getDefaultInstance());
      NativeLibrary.load();
    } catch (RuntimeException e) {
      LOG.debug("Could not preload. A job that needs the same will report why", e);
    }
  }

  /** Waits until the work is done. Threads that initialise the same classes can deadlock. */
  void await() {
    Uninterruptibles.joinUninterruptibly(thread);
  }

  /** Waits for the thread, which has temporary files to remove. */
  @Override
  public void close() {
    await();
  }
}
