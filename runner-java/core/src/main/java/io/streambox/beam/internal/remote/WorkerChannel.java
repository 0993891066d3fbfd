package io.streambox.beam.internal.remote;

import io.streambox.beam.internal.beam.grpc.GrpcClient;
import io.streambox.beam.internal.beam.grpc.GrpcException;
import io.streambox.beam.internal.engine.EngineException;
import io.streambox.beam.internal.options.WorkerEndpoint;
import io.streambox.beam.internal.proto.WorkerApi;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.util.Objects;

/** A client of the {@code Worker} service in proto/worker.proto. Thread-safe. */
public final class WorkerChannel implements AutoCloseable {
  /** A worker that does not respond for this long counts as dead. */
  static final int MAX_SILENT_SECONDS = 7;

  private final WorkerEndpoint endpoint;
  private final GrpcClient client;

  public WorkerChannel(WorkerEndpoint endpoint) {
    this.endpoint = endpoint;
    try {
      Path caFile = endpoint.caFile();
      if (caFile != null) {
        checkCertificates(caFile);
      }
      Path tokenFile = endpoint.tokenFile();
      client =
          new GrpcClient(
              endpoint.address().getHost(),
              endpoint.address().getPort(),
              "streambox.proto.Worker",
              new GrpcClient.Security(
                  endpoint.usesTls(), caFile, tokenFile == null ? null : readToken(tokenFile)));
    } catch (IOException e) {
      throw new UncheckedIOException("Could not read the worker's certificates or token", e);
    }
  }

  private static void checkCertificates(Path caFile) throws IOException {
    try (InputStream pem = Files.newInputStream(caFile)) {
      if (CertificateFactory.getInstance("X.509").generateCertificates(pem).isEmpty()) {
        throw new CertificateException("it is empty");
      }
    } catch (CertificateException e) {
      throw new IllegalArgumentException(
          "--streamboxWorkerCa must hold certificates in PEM, but " + caFile + " does not", e);
    }
  }

  private static String readToken(Path file) throws IOException {
    String token =
        new String(Files.readAllBytes(file), StandardCharsets.UTF_8)
            .replaceFirst("^\uFEFF", "")
            .strip();
    if (!token.matches("[!-~]+")) {
      throw new IllegalArgumentException(
          "--streamboxWorkerTokenFile must hold one word of ASCII, but " + file + " does not");
    }
    return token;
  }

  /** Opens the stream that carries one job. */
  GrpcClient.Sender<WorkerApi.HostMessage> run(
      GrpcClient.Receiver<WorkerApi.WorkerMessage> inbound) {
    return client.openStream(
        "Run", WorkerApi.HostMessage.parser(), WorkerApi.WorkerMessage.parser(), inbound);
  }

  /**
   * Asks where to connect a job's data channel, which is a faster connection that carries its tasks
   * in place of the gRPC stream. Throws {@link EngineException} on a refusal.
   */
  WorkerApi.Invitation invite(long job, WorkerApi.Transport transport) {
    try {
      return client.call(
          "Invite",
          WorkerApi.InvitationRequest.newBuilder().setJob(job).setTransport(transport).build(),
          WorkerApi.InvitationRequest.parser(),
          WorkerApi.Invitation.parser(),
          MAX_SILENT_SECONDS);
    } catch (GrpcException e) {
      throw switch (e.code()) {
        case UNIMPLEMENTED -> new EngineException("the worker is of a release that lacks it", e);
        case FAILED_PRECONDITION -> new EngineException("at the worker, " + e.getMessage(), e);
        default -> explain(e);
      };
    }
  }

  /** Throws {@link GrpcException} if the worker does not respond. */
  public WorkerApi.WorkerStatus status(WorkerApi.StatusRequest request) {
    return client.call(
        "GetStatus",
        request,
        WorkerApi.StatusRequest.parser(),
        WorkerApi.WorkerStatus.parser(),
        MAX_SILENT_SECONDS);
  }

  /** Turns what a call threw into the job's failure. */
  EngineException explain(Throwable error) {
    GrpcException failure = GrpcException.from(error);
    String detail = String.valueOf(failure.getMessage());
    Throwable cause = Objects.requireNonNull(failure.getCause());
    return switch (failure.code()) {
      case DEADLINE_EXCEEDED -> timedOut(cause);
      case CONNECTION_LOST -> unreachable(detail, cause);
      default -> new EngineException(describe() + " refused the job: " + detail, cause);
    };
  }

  EngineException timedOut(Throwable cause) {
    return EngineException.workerAway(
        describe() + " has not answered for " + MAX_SILENT_SECONDS + " s", cause);
  }

  EngineException unreachable(String detail, Throwable cause) {
    return EngineException.workerAway(describe() + " cannot be reached (" + detail + ")", cause);
  }

  private String describe() {
    return "The worker at " + endpoint.address();
  }

  @Override
  public void close() {
    client.close();
  }
}
