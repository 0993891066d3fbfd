package io.streambox.beam.internal.job;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * Keeps a failure from passing for success. Many programs end in a bare {@code pipeline.run()},
 * because on other runners that blocks and throws. Thread-safe; made on the submitting thread.
 */
public final class ResultWatch {
  private static final long POLL_MILLIS = 50;

  private final Thread submitter = Thread.currentThread();
  private volatile boolean watched;

  public void noteWatched() {
    watched = true;
  }

  /** To wait for the job's end is to watch it. Returns false on a timeout. */
  public boolean await(CountDownLatch ended, long millis) {
    noteWatched();
    try {
      return ended.await(millis, TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("Interrupted while waiting for the job", e);
    }
  }

  /** If {@code main} returns without having looked at the result, does what its throwing would. */
  public void reportIfUnwatched(Throwable failure) {
    if (!submitter.getName().equals("main")) {
      return;
    }
    try {
      while (!watched && submitter.isAlive()) {
        submitter.join(POLL_MILLIS);
      }
    } catch (InterruptedException e) {
      return;
    }
    if (!watched) {
      Thread self = Thread.currentThread();
      // With no heap left, neither of these may get as far as an answer.
      boolean isLast = true;
      try {
        self.getUncaughtExceptionHandler().uncaughtException(self, JobFailedException.of(failure));
        isLast =
            Thread.getAllStackTraces().keySet().stream().noneMatch(ResultWatch::keepsProcessAlive);
      } finally {
        if (isLast) {
          System.exit(1);
        }
      }
    }
  }

  private static boolean keepsProcessAlive(Thread thread) {
    return !thread.isDaemon()
        && !thread.equals(Thread.currentThread())
        && !thread.getName().equals("DestroyJavaVM");
  }
}
