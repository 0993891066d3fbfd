package io.streambox.beam.internal.fnapi;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.beam.model.fnexecution.v1.BeamFnApi;
import org.apache.beam.runners.fnexecution.control.InstructionRequestHandler;

/**
 * Waits until a harness can reply to requests. Java's harness accepts requests a moment before it
 * can send replies, and silently drops a reply that is ready sooner. A Beam bundle whose reply was
 * dropped would never end, so no bundle is sent until an empty request has had a reply.
 */
final class ReadinessProbe {
  private static final long REPEAT_MILLIS = 250;

  private ReadinessProbe() {}

  /**
   * Repeats the request until it gets a reply, which may be an error. Throws {@link
   * HarnessException} if no reply comes in time.
   */
  static void awaitReady(InstructionRequestHandler control, long seconds)
      throws InterruptedException {
    CountDownLatch replied = new CountDownLatch(1);
    for (long sent = 0; sent * REPEAT_MILLIS < TimeUnit.SECONDS.toMillis(seconds); sent++) {
      var unused =
          control
              .handle(
                  BeamFnApi.InstructionRequest.newBuilder()
                      .setInstructionId("readiness-probe-" + sent)
                      .setRegister(BeamFnApi.RegisterRequest.getDefaultInstance())
                      .build())
              .whenComplete((reply, error) -> replied.countDown());
      if (replied.await(REPEAT_MILLIS, TimeUnit.MILLISECONDS)) {
        return;
      }
    }
    throw new HarnessException(
        "it had not answered after " + seconds + " s (see --streamboxHarnessStartSeconds)");
  }
}
