package io.streambox.beam.internal.job;

import io.streambox.beam.internal.status.JobStatus;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A job's latest failures, over all its attempts, for the job's web page. Thread-safe. */
final class FailureLog {
  private static final Logger LOG = LoggerFactory.getLogger(FailureLog.class);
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

  /**
   * Adds and logs the failure that ended the job. This class's logger says nothing else, so the
   * Python package, which reports the failure itself, turns it off.
   */
  void addLast(Throwable cause) {
    add(cause);
    JobFailedException thrown = JobFailedException.of(cause);
    LOG.error(thrown.getMessage(), thrown.hasWholeReport() ? null : thrown.getCause());
  }

  /** Returns the failures, oldest first. */
  synchronized List<JobStatus.Failure> latest() {
    return List.copyOf(failures);
  }
}
