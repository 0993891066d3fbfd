package io.streambox.beam.internal.page;

import io.streambox.beam.internal.status.JobStatus;
import java.util.NavigableMap;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The jobs on one web page, by their numbers. For a job that has ended it keeps only the last
 * status. Thread-safe.
 */
final class JobList {
  private static final int MAX_ENDED_JOBS = 64;

  private final NavigableMap<Long, WatchedJob> running = new TreeMap<>();
  private final NavigableMap<Long, JobStatus> ended = new TreeMap<>();
  private long lastId;

  synchronized long add(WatchedJob job) {
    running.put(++lastId, job);
    return lastId;
  }

  /** Replaces a job that has ended with its last status. */
  synchronized void retire(long id, JobStatus last) {
    running.remove(id);
    ended.put(id, last);
    if (ended.size() > MAX_ENDED_JOBS) {
      ended.pollFirstEntry();
    }
  }

  synchronized @Nullable WatchedJob running(long id) {
    return running.get(id);
  }

  @Nullable JobStatus status(long id) {
    WatchedJob job = running(id);
    return job != null ? job.status() : lastStatus(id);
  }

  private synchronized @Nullable JobStatus lastStatus(long id) {
    return ended.get(id);
  }

  SortedMap<Long, JobStatus> statuses() {
    SortedMap<Long, JobStatus> all;
    SortedMap<Long, WatchedJob> stillRunning;
    synchronized (this) {
      all = new TreeMap<>(ended);
      stillRunning = new TreeMap<>(running);
    }
    stillRunning.forEach((id, job) -> all.put(id, job.status()));
    return all;
  }

  synchronized boolean hasFailure() {
    return ended.values().stream().anyMatch(job -> job.state().equals("FAILED"));
  }
}
