package io.streambox.beam.internal.job;

import io.streambox.beam.internal.status.JobStatus;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Objects;

/** A job's latest failures, over all its attempts, for the job's web page. Thread-safe. */
final class FailureLog {
  private static final int MAX_KEPT = 10;

  private final Deque<JobStatus.Failure> failures = new ArrayDeque<>();

  synchronized void add(Throwable cause) {
    JobFailedException thrown = JobFailedException.of(cause);
    failures.add(
        JobStatus.Failure.of(
            thrown.getMessage(), Objects.requireNonNullElse(thrown.getCause(), cause)));
    if (failures.size() > MAX_KEPT) {
      failures.removeFirst();
    }
  }

  /** Returns the failures, oldest first. */
  synchronized List<JobStatus.Failure> latest() {
    return List.copyOf(failures);
  }
}
