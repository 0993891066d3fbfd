package io.streambox.beam.internal.beam.jobapi;

import io.streambox.beam.internal.beam.job.PortableMetrics;
import io.streambox.beam.internal.page.JobPage;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.runners.fnexecution.provisioning.JobInfo;
import org.apache.beam.runners.jobsubmission.JobInvocation;
import org.apache.beam.runners.jobsubmission.JobInvoker;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.Struct;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.Value;
import org.apache.beam.vendor.guava.v32_1_2_jre.com.google.common.util.concurrent.ListeningExecutorService;
import org.jspecify.annotations.Nullable;

/**
 * Turns each job that Beam's Job service accepts into an {@link Invocation}, and keeps track of the
 * running ones. Thread-safe.
 */
final class Invoker extends JobInvoker implements AutoCloseable {
  private final JobApiServer.Config config;
  private final Function<Submission, Execution> executions;

  /** The server's default flags for jobs. */
  private final Struct defaults;

  private final List<Invocation> running = new ArrayList<>();

  /**
   * The server's own entry on the web page that shows jobs, or null if there is no page. The page
   * is served while it has any entry, so this one keeps it open between jobs.
   */
  final JobPage.@Nullable Listing page;

  Invoker(JobApiServer.Config config, Function<Submission, Execution> executions) {
    super("streambox-invoker-%d");
    this.config = config;
    this.executions = executions;
    this.defaults = PortableFlags.parse(config.defaultJobFlags());
    Integer uiPort = config.uiPort();
    // JobPage.list adds an entry to the page. Unless allowsOtherUsers is set, only this process's
    // operating-system user and root may see the page.
    this.page = uiPort == null ? null : JobPage.list(uiPort, config.allowsOtherUsers());
  }

  @Override
  protected JobInvocation invokeWithExecutor(
      RunnerApi.Pipeline pipeline,
      Struct options,
      @Nullable String retrievalToken,
      ListeningExecutorService executor)
      throws IOException {
    Struct merged = PortableFlags.withDefaults(options, defaults);
    Submission submission =
        Submission.of(
            pipeline, page == null ? merged : PortableFlags.withoutUiPort(merged, page.port()));
    // The server's token is the secret that authenticates a job to the server's own worker. A job
    // that named another worker would reveal the secret to that worker.
    Execution execution =
        PortableFlags.sendsTokenElsewhere(merged, defaults)
            ? new Refusal(
                "The job server's worker token goes only to the worker that the server was started with")
            : executions.apply(submission);
    String name =
        options
            .getFieldsOrDefault(
                "beam:option:job_name:v1", Value.newBuilder().setStringValue("job").build())
            .getStringValue();
    JobInfo info =
        JobInfo.create(
            name + "_" + UUID.randomUUID(),
            name,
            Objects.requireNonNullElse(retrievalToken, ""),
            options);
    synchronized (this) {
      running.removeIf(Invocation::hasEnded);
      if (running.size() >= config.maxJobs()) {
        return new Invocation(
            info,
            executor,
            pipeline,
            new Refusal(
                "The job server is already running "
                    + running.size()
                    + " jobs; see its --max-jobs"));
      }
      Invocation invocation = new Invocation(info, executor, pipeline, execution);
      running.add(invocation);
      if (page != null) {
        // The job gets an entry of its own on the page.
        invocation.showOn(JobPage.list(page.port(), config.allowsOtherUsers()));
      }
      if (ProgressMessages.areWanted(merged)) {
        invocation.sendProgress();
      }
      return invocation;
    }
  }

  /** Begins to drain a job. Returns false if no job with that id is running. */
  synchronized boolean beginDraining(String id) {
    List<Invocation> found =
        running.stream().filter(job -> job.getId().equals(id) && !job.hasEnded()).toList();
    found.forEach(Invocation::beginDraining);
    return !found.isEmpty();
  }

  /** Cancels all the jobs at once, and then waits a limited time for each to end. */
  @Override
  public synchronized void close() {
    running.forEach(Invocation::beginCancelling);
    running.forEach(Invocation::cancel);
  }

  /**
   * Refuses a job by running it as one that fails, since Beam's service removes a job's staged
   * files only when the job ends.
   */
  private record Refusal(String reason) implements Execution {
    @Override
    public PipelineResult.State run(Consumer<String> messages) throws Failure {
      throw new Failure(reason);
    }

    @Override
    public void cancel() {}

    @Override
    public void drain() {}

    @Override
    public PortableMetrics metrics() {
      return PortableMetrics.EMPTY;
    }
  }
}
