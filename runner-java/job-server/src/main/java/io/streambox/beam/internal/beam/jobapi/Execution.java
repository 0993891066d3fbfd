package io.streambox.beam.internal.beam.jobapi;

import io.streambox.beam.internal.beam.job.PortableMetrics;
import io.streambox.beam.internal.engine.EngineException;
import io.streambox.beam.internal.fnapi.HarnessException;
import io.streambox.beam.internal.status.JobStatus;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.vendor.guava.v32_1_2_jre.com.google.common.base.Throwables;
import org.jspecify.annotations.Nullable;

/** The running of one submitted job, in the server's JVM or elsewhere. Thread-safe. */
public interface Execution {
  /** Why a job failed. The message is the whole report that the client gets. */
  final class Failure extends Exception {
    public Failure(String report) {
      super(report, null, /* enableSuppression= */ false, /* writableStackTrace= */ false);
    }

    /**
     * Returns the report for an exception. The stack trace is left out for the kinds of exception
     * whose message is enough for the user.
     */
    public static Failure of(Throwable thrown) {
      if (thrown instanceof Failure failure) {
        return failure;
      }
      Throwable cause = thrown.getCause();
      if (thrown instanceof Pipeline.PipelineExecutionException && cause != null) {
        // A harness's stack trace is in the message already.
        return new Failure(
            thrown.getMessage()
                + (cause instanceof HarnessException
                    ? ""
                    : "\n" + Throwables.getStackTraceAsString(cause)));
      }
      if (thrown instanceof IllegalArgumentException
          || thrown instanceof UnsupportedOperationException
          || thrown instanceof EngineException) {
        return new Failure(thrown.getMessage() + (cause == null ? "" : ": " + cause));
      }
      return new Failure(Throwables.getStackTraceAsString(thrown));
    }

    @Override
    @SuppressWarnings("OverrideThrowableToString") // Beam's service sends this to the client.
    public String toString() {
      return String.valueOf(getMessage());
    }
  }

  /**
   * Runs the job. Returns DONE or CANCELLED once the job has ended and freed its resources.
   *
   * @param messages takes what the client should be told meanwhile
   */
  PipelineResult.State run(Consumer<String> messages) throws Failure;

  /** Cancels the job without waiting. It may be called before {@link #run}. */
  void cancel();

  /** Drains the job without waiting. It may be called before {@link #run}. */
  void drain();

  /**
   * Writes a savepoint in a new folder within {@code parent}, and gives that folder. If {@code
   * stops} is true, the job is then cancelled, having done nothing since the savepoint.
   */
  default CompletableFuture<Path> savepoint(Path parent, boolean stops) {
    return CompletableFuture.failedFuture(new IllegalStateException("The job is not running here"));
  }

  PortableMetrics metrics();

  /**
   * Asks the execution to keep its {@link #status} up to date. It must be called before {@link
   * #run}.
   */
  default void watch() {}

  /**
   * Returns the status that the job's web page shows. It is null until the job has started, and
   * always for a job on a Flink cluster.
   */
  default @Nullable JobStatus status() {
    return null;
  }
}
