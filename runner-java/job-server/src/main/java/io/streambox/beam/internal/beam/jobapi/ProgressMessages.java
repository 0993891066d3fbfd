package io.streambox.beam.internal.beam.jobapi;

import io.streambox.beam.internal.status.JobStatus;
import io.streambox.beam.internal.status.ProgressLine;
import io.streambox.beam.internal.threads.Daemons;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.beam.model.jobmanagement.v1.JobApi;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.Struct;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.Value;
import org.apache.beam.vendor.guava.v32_1_2_jre.com.google.common.util.concurrent.Uninterruptibles;

/**
 * Sends the text of a long job's progress line to a client that has a terminal to show it on. A
 * client has to ask, because Beam's own would log and keep every message.
 */
final class ProgressMessages {
  // The Python package's module _progress has the same two names.
  private static final String EXPERIMENT = "streambox_progress_messages";
  private static final String MESSAGE_ID = "streambox:progress";

  private static final long INTERVAL_MILLIS = 1000;

  private ProgressMessages() {}

  static boolean areWanted(Struct flags) {
    return flags
        .getFieldsOrDefault("beam:option:experiments:v1", Value.getDefaultInstance())
        .getListValue()
        .getValuesList()
        .stream()
        .anyMatch(experiment -> experiment.getStringValue().equals(EXPERIMENT));
  }

  /** Starts a thread that calls {@code status} and {@code client} until {@code ended} opens. */
  static void start(
      Supplier<JobStatus> status, CountDownLatch ended, Consumer<JobApi.JobMessage> client) {
    Daemons.start("streambox-progress", () -> send(status, ended, client));
  }

  private static void send(
      Supplier<JobStatus> status, CountDownLatch ended, Consumer<JobApi.JobMessage> client) {
    for (long wait = ProgressLine.AFTER_MILLIS;
        !Uninterruptibles.awaitUninterruptibly(ended, wait, TimeUnit.MILLISECONDS);
        wait = INTERVAL_MILLIS) {
      JobStatus.Run run = status.get().run();
      if (run != null && run.elapsedMillis() >= ProgressLine.AFTER_MILLIS) {
        client.accept(
            JobApi.JobMessage.newBuilder()
                .setMessageId(MESSAGE_ID)
                .setMessageText(ProgressLine.describe(run))
                .setImportance(JobApi.JobMessage.MessageImportance.JOB_MESSAGE_DEBUG)
                .build());
      }
    }
  }
}
