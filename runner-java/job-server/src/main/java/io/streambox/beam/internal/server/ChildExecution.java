package io.streambox.beam.internal.server;

import java.io.EOFException;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.beam.model.jobmanagement.v1.JobApi;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.MessageLite;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.StringValue;
import org.slf4j.LoggerFactory;

/** Runs a job in a JVM of its own, whose program is {@link #main}. */
public final class ChildExecution implements Execution {
  // Each of the child's answers is one of these, and then a message.
  private static final int TEXT = 'T';
  private static final int METRICS = 'M';
  private static final int END = 'E';
  private static final int FAILURE = 'F';

  private static final long METRICS_EVERY_MILLIS = 500;

  private final Submission submission;
  private final List<String> jvmOptions;
  private final CompletableFuture<ChildJvm> started = new CompletableFuture<>();
  private volatile boolean cancelled;
  private volatile JobApi.MetricResults metrics = JobApi.MetricResults.getDefaultInstance();

  ChildExecution(Submission submission, List<String> jvmOptions) {
    this.submission = submission;
    this.jvmOptions = jvmOptions;
  }

  @Override
  public PipelineResult.State run(Consumer<String> messages) throws Failure {
    try (ChildJvm child = new ChildJvm(ChildExecution.class, submission.jars(), jvmOptions)) {
      JobApi.PrepareJobRequest.newBuilder()
          .setPipeline(submission.pipeline())
          .setPipelineOptions(submission.flags())
          .build()
          .writeDelimitedTo(child.requests);
      child.requests.flush();
      started.complete(child);
      for (int kind; (kind = child.answers.read()) >= 0; ) {
        switch (kind) {
          case METRICS ->
              metrics =
                  Objects.requireNonNullElse(
                      JobApi.MetricResults.parseDelimitedFrom(child.answers), metrics);
          case TEXT -> messages.accept(readText(child));
          case FAILURE -> throw new Failure(readText(child));
          default -> {
            return PipelineResult.State.valueOf(readText(child));
          }
        }
      }
      if (cancelled) {
        return PipelineResult.State.CANCELLED;
      }
      throw new Failure("The job's JVM ended before the job did: " + child.describeEnd());
    } catch (IOException e) {
      throw new Failure("The job's JVM failed: " + e.getMessage());
    }
  }

  private static String readText(ChildJvm child) throws IOException {
    StringValue text = StringValue.parseDelimitedFrom(child.answers);
    if (text == null) {
      throw new EOFException(child.describeEnd());
    }
    return text.getValue();
  }

  @Override
  public void cancel() {
    cancelled = true;
    var unused = started.thenAccept(ChildJvm::hangUp);
  }

  /** Any byte after the job itself asks for that. */
  @Override
  public void drain() {
    var unused =
        started.thenAccept(
            child -> {
              try {
                child.requests.write(0);
                child.requests.flush();
              } catch (IOException e) {
                LoggerFactory.getLogger(ChildExecution.class).debug("The job has ended", e);
              }
            });
  }

  @Override
  public JobApi.MetricResults metrics() {
    return metrics;
  }

  /** Runs the job that it is sent. It is cancelled if the server hangs up, or dies. */
  public static void main(String[] arguments) throws IOException, InterruptedException {
    ChildJvm.Parent server = ChildJvm.Parent.connect(arguments);
    JobApi.PrepareJobRequest request =
        JobApi.PrepareJobRequest.parseDelimitedFrom(server.requests());
    LocalExecution job =
        new LocalExecution(new Submission(request.getPipeline(), request.getPipelineOptions()));
    Thread running = new Thread(() -> runAndReport(job, server), "streambox-job");
    running.setDaemon(true);
    running.start();
    try {
      while (server.requests().read() >= 0) {
        job.drain();
      }
      job.cancel();
      running.join(TimeUnit.SECONDS.toMillis(ChildJvm.MOST_EXIT_SECONDS));
    } finally {
      // User code may have left threads behind.
      System.exit(0);
    }
  }

  private static void runAndReport(LocalExecution job, ChildJvm.Parent server) {
    Runnable sendMetrics =
        () -> {
          synchronized (server) {
            send(server, METRICS, job.metrics());
          }
        };
    var unused =
        Executors.newSingleThreadScheduledExecutor()
            .scheduleWithFixedDelay(
                sendMetrics, METRICS_EVERY_MILLIS, METRICS_EVERY_MILLIS, TimeUnit.MILLISECONDS);
    int kind = END;
    String report;
    try {
      report = job.run(text -> send(server, TEXT, StringValue.of(text))).name();
    } catch (Throwable e) {
      kind = FAILURE;
      report = Failure.of(e).toString();
    }
    sendMetrics.run();
    send(server, kind, StringValue.of(report));
  }

  private static void send(ChildJvm.Parent server, int kind, MessageLite message) {
    synchronized (server) {
      try {
        server.answers().write(kind);
        message.writeDelimitedTo(server.answers());
        server.answers().flush();
      } catch (IOException e) {
        LoggerFactory.getLogger(ChildExecution.class)
            .debug("The server has gone, so the job is being cancelled", e);
      }
    }
  }
}
