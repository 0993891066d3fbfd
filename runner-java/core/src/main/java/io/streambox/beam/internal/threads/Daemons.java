package io.streambox.beam.internal.threads;

import java.util.concurrent.ThreadFactory;
import java.util.function.Consumer;

/** Creates daemon threads, which do not keep the JVM alive. */
public final class Daemons {
  private Daemons() {}

  public static ThreadFactory named(String name) {
    return work -> {
      Thread thread = new Thread(work, name);
      thread.setDaemon(true);
      return thread;
    };
  }

  /** Starts a thread. {@code onError} is given any Error that would have ended the thread. */
  public static Thread start(String name, Runnable work, Consumer<Error> onError) {
    return start(
        name,
        () -> {
          try {
            work.run();
          } catch (Error e) {
            onError.accept(e);
          }
        });
  }

  public static Thread start(String name, Runnable work) {
    Thread thread = named(name).newThread(work);
    thread.start();
    return thread;
  }
}
