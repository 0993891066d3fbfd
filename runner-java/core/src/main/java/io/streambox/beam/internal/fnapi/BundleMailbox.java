package io.streambox.beam.internal.fnapi;

import io.streambox.beam.internal.step.CoarseClock;
import java.io.IOException;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.beam.model.fnexecution.v1.BeamFnApi.InstructionRequest;
import org.apache.beam.model.fnexecution.v1.BeamFnApi.InstructionResponse;

/**
 * Carries everything that an SDK harness sends for one Beam bundle from gRPC's threads to the
 * task's thread, as actions for that thread to run. It also sends the bundle's control requests,
 * whose replies arrive the same way. Any thread may call {@link #put}; the other methods are for
 * one thread at a time.
 */
final class BundleMailbox {
  interface Action {
    void run() throws Exception;
  }

  interface ReplyHandler {
    void accept(InstructionResponse reply) throws IOException;
  }

  private static final long POLL_MILLIS = 20;

  private final Harness harness;
  private final CoarseClock clock;
  private final BlockingQueue<Action> actions = new LinkedBlockingQueue<>();
  private int awaitedReplies;

  BundleMailbox(Harness harness, CoarseClock clock) {
    this.harness = harness;
    this.clock = clock;
  }

  void put(Action action) {
    actions.add(action);
  }

  /**
   * Waits briefly for an action, and runs it. Throws if the job has been stopped or the harness has
   * gone.
   */
  void runNext() throws Exception {
    Action action = actions.poll(POLL_MILLIS, TimeUnit.MILLISECONDS);
    // The job's clock expires when the job is stopped.
    if (clock.hasExpired()) {
      throw new CancellationException("The job has been stopped");
    } else if (action != null) {
      action.run();
    } else {
      harness.checkConnected();
    }
  }

  /**
   * Sends a control request, with a new instruction id unless it has one. A later {@link #runNext}
   * calls the handler.
   */
  void request(InstructionRequest.Builder request, ReplyHandler handler) {
    if (request.getInstructionId().isEmpty()) {
      request.setInstructionId(harness.newInstructionId());
    }
    awaitedReplies++;
    var unused =
        harness
            .send(request.build())
            .whenComplete(
                (reply, error) ->
                    put(
                        () -> {
                          awaitedReplies--;
                          handler.accept(error == null ? reply : toReply(error));
                        }));
  }

  /** The number of requests whose handlers have not yet been called. */
  int awaitedReplies() {
    return awaitedReplies;
  }

  /**
   * Recovers the harness's error reply from the exception into which Beam's control client turned
   * it. Any other exception means that no reply came, so this throws to report the harness as lost.
   */
  private InstructionResponse toReply(Throwable error) {
    Matcher reported =
        Pattern.compile("Error received from SDK harness for instruction [^:]*: ")
            .matcher(String.valueOf(error.getMessage()));
    if (!reported.find()) {
      HarnessException lost = harness.lost();
      lost.addSuppressed(error);
      throw lost;
    }
    return InstructionResponse.newBuilder()
        .setError(String.valueOf(error.getMessage()).substring(reported.end()))
        .build();
  }
}
