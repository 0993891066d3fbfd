package io.streambox.beam.internal.step;

/**
 * Starts and finishes a stage's DoFn bundles, and tells the loop that feeds it when one is full.
 * For one thread.
 */
public abstract class BundleLimits {
  private final CoarseClock clock;
  private long elementsAllowed;
  private long elementsLeft;
  private long deadline;

  protected BundleLimits(CoarseClock clock) {
    this.clock = clock;
  }

  /** Starts a bundle, after finishing the open one if there is one. */
  public abstract void startBundle();

  /**
   * Asked before the first of a task's rows, and whenever {@link #countElement} has said no.
   * Extends the bundle or starts another, unless the task is to hand back the rest of its rows.
   */
  public abstract boolean makeRoom();

  /** Whether the task should end although its source has more. */
  public abstract boolean shouldYield();

  /**
   * Asked once a bundle is full while there is more to read: whether it should go on all the same.
   * If so it has been given more time.
   */
  public abstract boolean extend();

  /** Returns false if the bundle has had all the elements that it may. */
  protected final boolean allowMore(long millis) {
    deadline = clock.deadlineIn(millis);
    return elementsLeft > 0;
  }

  protected final void allow(long elements, long millis) {
    elementsAllowed = elementsLeft = elements;
    deadline = clock.deadlineIn(millis);
  }

  public final long progress() {
    return elementsLeft + deadline;
  }

  /** In this bundle. Another thread may be told a little late. */
  public final long elementsCounted() {
    return elementsAllowed - elementsLeft;
  }

  protected final void expireDeadline() {
    deadline = Long.MIN_VALUE;
  }

  /** Counts an element, and returns whether the bundle has room for another. */
  public final boolean countElement() {
    return --elementsLeft > 0 && clock.millis() < deadline;
  }
}
