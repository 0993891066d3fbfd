package io.streambox.beam.internal.server;

import io.streambox.beam.internal.engine.EngineException;
import io.streambox.beam.internal.fnapi.HarnessException;
import java.util.function.Consumer;
import org.apache.beam.model.jobmanagement.v1.JobApi;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.vendor.guava.v32_1_2_jre.com.google.common.base.Throwables;

/** One submitted job, wherever it runs. Thread-safe. */
interface Execution {
  /** Why a job failed, as its client is told. */
  final class Failure extends Exception {
    Failure(String report) {
      super(report, null, false, false);
    }

    static Failure of(Throwable thrown) {
      if (thrown instanceof Failure failure) {
        return failure;
      }
      Throwable cause = thrown.getCause();
      if (thrown instanceof Pipeline.PipelineExecutionException && cause != null) {
        // A harness's own trace is in the message already.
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
   * Returns DONE or CANCELLED once the job has ended and freed what it held.
   *
   * @param messages takes what the client should be told meanwhile
   */
  PipelineResult.State run(Consumer<String> messages) throws Failure;

  /** Does not wait, and may come before {@link #run}. */
  void cancel();

  /** Likewise. */
  void drain();

  JobApi.MetricResults metrics();
}
