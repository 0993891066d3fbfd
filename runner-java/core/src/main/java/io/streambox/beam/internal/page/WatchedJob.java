package io.streambox.beam.internal.page;

import io.streambox.beam.internal.status.JobStatus;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;

/** A job as its web page sees it. Thread-safe; only {@link #status} may wait. */
public interface WatchedJob {
  JobStatus status();

  void beginCancelling();

  void beginDraining();

  /**
   * Writes a savepoint in a new folder within {@code parent}, and gives that folder. If {@code
   * stops} is true the job is then cancelled, having done nothing since the savepoint.
   */
  CompletableFuture<Path> savepoint(Path parent, boolean stops);
}
