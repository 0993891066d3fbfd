package io.streambox.beam.internal.job;

import com.google.common.util.concurrent.Uninterruptibles;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.beam.sdk.PipelineResult.State;
import org.joda.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Holds a job's final state and lets threads wait for it, as Beam's {@code PipelineResult}
 * specifies.
 *
 * <p>It also keeps a failure from passing for success. Many programs end in a bare {@code
 * pipeline.run()}, because on other runners that call blocks and throws. So this class records
 * whether the program has observed the result, and reports a failure that nobody has observed.
 *
 * <p>Thread-safe. It must be made on the thread that submits the job.
 */
public final class JobResult {
  private static final long POLL_INTERVAL_MILLIS = 50;

  private final Thread submitter = Thread.currentThread();
  private final CountDownLatch ended = new CountDownLatch(1);
  private volatile State state = State.RUNNING;
  private volatile @Nullable Throwable failure;

  /** Counts the calls that were given a final state, and those that are waiting for one. */
  private final AtomicLong observers = new AtomicLong();

  /**
   * Records the final state, and its cause if that is FAILED. Waiting threads are not released
   * until {@link #markEnded}.
   */
  public void set(State finalState, @Nullable Throwable cause) {
    failure = cause;
    state = finalState;
  }

  /** Releases the waiters, once the result has been set and the job has been cleaned up. */
  public void markEnded() {
    ended.countDown();
  }

  public boolean hasEnded() {
    return ended.getCount() == 0;
  }

  /** Returns the state to the user's program, which has observed the result if that is final. */
  public State observeState() {
    State now = state;
    if (now.isTerminal()) {
      observers.incrementAndGet();
    }
    return now;
  }

  /** Waits for the end, and returns the final state even if the job has failed. */
  public State awaitFinalState() {
    await(Long.MAX_VALUE);
    return state;
  }

  /** Waits for the end, and throws {@link JobFailedException} if the job has failed. */
  public State waitUntilFinish() {
    await(Long.MAX_VALUE);
    return stateOrThrow();
  }

  /**
   * Like {@link #waitUntilFinish()}, but returns null on a timeout. As Beam specifies, a duration
   * under a millisecond means no limit.
   */
  public @Nullable State waitUntilFinish(Duration duration) {
    long millis = duration.getMillis();
    return await(millis < 1 ? Long.MAX_VALUE : millis) ? stateOrThrow() : null;
  }

  /** Returns the state for StreamBox's own use, which does not count as observing it. */
  State stateUnobserved() {
    return state;
  }

  /**
   * Waits for the job to end, ignoring interrupts. This does not count as observing the result.
   * Returns false on a timeout.
   */
  boolean awaitEndUnobserved(long millis) {
    return Uninterruptibles.awaitUninterruptibly(ended, millis, TimeUnit.MILLISECONDS);
  }

  /**
   * Like {@link #waitUntilFinish()}, but ignores interrupts and does not count as observing the
   * result.
   */
  State waitUntilFinishUnobserved() {
    Uninterruptibles.awaitUninterruptibly(ended);
    return stateOrThrow();
  }

  private boolean await(long millis) {
    observers.incrementAndGet();
    boolean sawEnd = false;
    try {
      sawEnd = ended.await(millis, TimeUnit.MILLISECONDS);
      return sawEnd;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("Interrupted while waiting for the job", e);
    } finally {
      if (!sawEnd) {
        observers.decrementAndGet();
      }
    }
  }

  private State stateOrThrow() {
    Throwable cause = failure;
    if (cause != null) {
      throw JobFailedException.of(cause);
    }
    return state;
  }

  /**
   * If the job has failed, and {@code main} returns without observing that, does what an uncaught
   * exception in {@code main} would: prints the failure, and exits with status 1 unless another
   * thread is keeping the process alive.
   */
  public void reportUnobservedFailure() {
    Throwable cause = failure;
    if (cause == null || !submitter.getName().equals("main")) {
      return;
    }
    try {
      while (observers.get() == 0 && submitter.isAlive()) {
        submitter.join(POLL_INTERVAL_MILLIS);
      }
    } catch (InterruptedException e) {
      return;
    }
    if (observers.get() == 0) {
      Thread self = Thread.currentThread();
      // If the heap is full, either of the next two statements may throw. The process then exits.
      boolean isLastThread = true;
      try {
        self.getUncaughtExceptionHandler().uncaughtException(self, JobFailedException.of(cause));
        isLastThread =
            Thread.getAllStackTraces().keySet().stream().noneMatch(JobResult::keepsProcessAlive);
      } finally {
        if (isLastThread) {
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
