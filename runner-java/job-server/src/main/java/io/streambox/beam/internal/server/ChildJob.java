package io.streambox.beam.internal.server;

import io.streambox.beam.internal.beam.jobapi.Execution;
import io.streambox.beam.internal.beam.jobapi.Submission;
import io.streambox.beam.internal.process.ChildJvm;
import io.streambox.beam.internal.process.Message;
import io.streambox.beam.internal.status.JobStatus;
import io.streambox.beam.internal.threads.Daemons;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Objects;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.slf4j.LoggerFactory;

/**
 * The program that runs one job in the JVM of a {@link ChildExecution}. The two exchange {@link
 * Message}s.
 */
public final class ChildJob {
  // The kinds of request. SUBMIT comes first, with the job. SAVEPOINT carries the directory in
  // which to write a savepoint. STOP does too, and stops the job after the savepoint. WATCH asks
  // for STATUS responses.
  static final int SUBMIT = 'J';
  static final int DRAIN = 'D';
  static final int SAVEPOINT = 'S';
  static final int STOP = 'P';
  static final int WATCH = 'W';

  // The kinds of response. METRICS carries the job's encoded metrics, and the others carry text.
  // TEXT is a message for the client, and STATUS is the job's status as JSON. SAVED is a
  // savepoint's folder, and NOT_SAVED is the reason why a savepoint failed. The job's outcome is
  // either END, with the name of its final state, or FAILURE, with a report.
  static final int TEXT = 'T';
  static final int METRICS = 'M';
  static final int STATUS = 'J';
  static final int SAVED = 'S';
  static final int NOT_SAVED = 'N';
  static final int END = 'E';
  static final int FAILURE = 'F';

  private static final long REPORT_EVERY_MILLIS = 500;

  private final ChildJvm.Parent server;
  private final LocalExecution job;

  /** This lock keeps a periodic report from being sent after a newer, final one. */
  private final Object reporting = new Object();

  private volatile boolean isWatched;

  private ChildJob(ChildJvm.Parent server, LocalExecution job) {
    this.server = server;
    this.job = job;
  }

  /**
   * Runs the job that the server sends. The job is cancelled if the server closes this JVM's
   * standard input, or dies.
   */
  public static void main(String[] arguments) throws IOException, InterruptedException {
    ChildJvm.Parent server = ChildJvm.Parent.connect(arguments);
    Message submission =
        Objects.requireNonNull(Message.readFrom(server.requests()), "The server sent no job");
    LocalExecution job = new LocalExecution(Submission.fromBytes(submission.payload()));
    ChildJob child = new ChildJob(server, job);
    Thread running = Daemons.start("streambox-job", child::runAndReport);
    try {
      child.serveRequests();
      job.cancel();
      running.join(TimeUnit.SECONDS.toMillis(ChildJvm.MAX_EXIT_SECONDS));
    } finally {
      // The exit is explicit because user code may have left threads running.
      System.exit(0);
    }
  }

  private void serveRequests() throws IOException {
    for (Message request; (request = Message.readFrom(server.requests())) != null; ) {
      switch (request.kind()) {
        case DRAIN -> job.drain();
        case WATCH -> isWatched = true;
        default -> savepoint(Path.of(request.text()), request.kind() == STOP);
      }
    }
  }

  private void savepoint(Path parent, boolean stops) {
    var unused =
        job.savepoint(parent, stops)
            .whenComplete(
                (folder, failure) ->
                    send(
                        failure == null ? SAVED : NOT_SAVED,
                        Objects.toString(failure == null ? folder : failure.getMessage())));
  }

  private void runAndReport() {
    var unused =
        Executors.newSingleThreadScheduledExecutor()
            .scheduleWithFixedDelay(
                this::report, REPORT_EVERY_MILLIS, REPORT_EVERY_MILLIS, TimeUnit.MILLISECONDS);
    int kind = END;
    String outcome;
    try {
      outcome = job.run(text -> send(TEXT, text)).name();
    } catch (Throwable e) {
      kind = FAILURE;
      outcome = Execution.Failure.of(e).toString();
    }
    try {
      report();
    } finally {
      send(kind, outcome);
    }
  }

  private void report() {
    synchronized (reporting) {
      send(new Message(METRICS, job.metrics().toBytes()));
      JobStatus status = isWatched ? job.status() : null;
      if (status != null) {
        send(STATUS, status.toJson());
      }
    }
  }

  private void send(int kind, String text) {
    send(Message.ofText(kind, text));
  }

  private synchronized void send(Message message) {
    try {
      message.writeTo(server.responses());
    } catch (IOException e) {
      LoggerFactory.getLogger(ChildJob.class)
          .debug("The server has gone, so the job is being cancelled", e);
    }
  }
}
