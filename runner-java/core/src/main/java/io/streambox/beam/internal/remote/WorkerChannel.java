package io.streambox.beam.internal.remote;

import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import io.streambox.beam.internal.engine.EngineException;
import io.streambox.beam.internal.options.WorkerEndpoint;
import io.streambox.beam.internal.proto.WorkerApi;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.util.concurrent.TimeUnit;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.CallOptions;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ChannelCredentials;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.InsecureChannelCredentials;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ManagedChannel;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.Metadata;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.MethodDescriptor;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.Status;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.StatusRuntimeException;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.TlsChannelCredentials;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.netty.NettyChannelBuilder;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.stub.ClientCalls;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.stub.MetadataUtils;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.stub.StreamObserver;

/** A connection to a worker, over the gRPC that Beam carries. Thread-safe. */
public final class WorkerChannel implements AutoCloseable {
  /** A worker that says nothing for this long counts as dead. */
  static final int MAX_SILENT_SECONDS = 7;

  private static final MethodDescriptor<WorkerApi.HostMessage, WorkerApi.WorkerMessage> RUN =
      method(
          "Run",
          MethodDescriptor.MethodType.BIDI_STREAMING,
          WorkerApi.HostMessage.parser(),
          WorkerApi.WorkerMessage.parser());
  private static final MethodDescriptor<WorkerApi.InvitationRequest, WorkerApi.Invitation> INVITE =
      method(
          "Invite",
          MethodDescriptor.MethodType.UNARY,
          WorkerApi.InvitationRequest.parser(),
          WorkerApi.Invitation.parser());
  private static final MethodDescriptor<WorkerApi.StatusRequest, WorkerApi.WorkerStatus>
      GET_STATUS =
          method(
              "GetStatus",
              MethodDescriptor.MethodType.UNARY,
              WorkerApi.StatusRequest.parser(),
              WorkerApi.WorkerStatus.parser());

  private final WorkerEndpoint endpoint;
  private final ManagedChannel channel;

  public WorkerChannel(WorkerEndpoint endpoint) {
    this.endpoint = endpoint;
    try {
      channel =
          NettyChannelBuilder.forAddress(
                  endpoint.address().getHost(), endpoint.address().getPort(), credentials(endpoint))
              .intercept(MetadataUtils.newAttachHeadersInterceptor(headers(endpoint)))
              .maxInboundMessageSize(Integer.MAX_VALUE)
              .disableRetry()
              // What arrives is only handed to the thread that waits for it.
              .directExecutor()
              .build();
    } catch (IOException e) {
      throw new UncheckedIOException("Could not read the worker's certificates or token", e);
    }
  }

  private static ChannelCredentials credentials(WorkerEndpoint endpoint) throws IOException {
    if (!endpoint.usesTls()) {
      return InsecureChannelCredentials.create();
    }
    TlsChannelCredentials.Builder tls = TlsChannelCredentials.newBuilder();
    Path authority = endpoint.authority();
    if (authority != null) {
      try (InputStream pem = Files.newInputStream(authority)) {
        if (CertificateFactory.getInstance("X.509").generateCertificates(pem).isEmpty()) {
          throw new CertificateException("it is empty");
        }
      } catch (CertificateException e) {
        throw new IllegalArgumentException(
            "--streamboxWorkerCa must hold certificates in PEM, but " + authority + " does not", e);
      }
      tls.trustManager(authority.toFile());
    }
    return tls.build();
  }

  private static Metadata headers(WorkerEndpoint endpoint) throws IOException {
    Metadata headers = new Metadata();
    Path file = endpoint.tokenFile();
    if (file != null) {
      String token =
          new String(Files.readAllBytes(file), StandardCharsets.UTF_8)
              .replaceFirst("^\uFEFF", "")
              .strip();
      if (!token.matches("[!-~]+")) {
        throw new IllegalArgumentException(
            "--streamboxWorkerTokenFile must hold one word of ASCII, but " + file + " does not");
      }
      headers.put(
          Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer " + token);
    }
    return headers;
  }

  /** {@code inbound} is called on the connection's own thread, and must not block. */
  public StreamObserver<WorkerApi.HostMessage> run(
      StreamObserver<WorkerApi.WorkerMessage> inbound) {
    return ClientCalls.asyncBidiStreamingCall(channel.newCall(RUN, CallOptions.DEFAULT), inbound);
  }

  /** Throws {@link EngineException} with the cause. */
  WorkerApi.Invitation invite(long job, WorkerApi.Transport transport) {
    WorkerApi.InvitationRequest request =
        WorkerApi.InvitationRequest.newBuilder().setJob(job).setTransport(transport).build();
    try {
      return ClientCalls.blockingUnaryCall(channel, INVITE, soon(), request);
    } catch (StatusRuntimeException e) {
      throw switch (e.getStatus().getCode()) {
        case UNIMPLEMENTED -> new EngineException("the worker is of a release that lacks it", e);
        case FAILED_PRECONDITION ->
            new EngineException("at the worker, " + e.getStatus().getDescription(), e);
        default -> explain(e);
      };
    }
  }

  public WorkerApi.WorkerStatus status(WorkerApi.StatusRequest request) {
    return ClientCalls.blockingUnaryCall(channel, GET_STATUS, soon(), request);
  }

  private static CallOptions soon() {
    return CallOptions.DEFAULT.withDeadlineAfter(MAX_SILENT_SECONDS, TimeUnit.SECONDS);
  }

  /** What a failed call means to the job. */
  EngineException explain(Throwable error) {
    Status status = Status.fromThrowable(error);
    String detail =
        status.getDescription()
            + (status.getCause() == null ? "" : ": " + status.getCause().getMessage());
    String worker = "The worker at " + endpoint.address();
    return switch (status.getCode()) {
      case DEADLINE_EXCEEDED ->
          EngineException.workerAway(
              worker + " has not answered for " + MAX_SILENT_SECONDS + " s", error);
      case UNAVAILABLE, CANCELLED, UNKNOWN, INTERNAL ->
          EngineException.workerAway(worker + " cannot be reached (" + detail + ")", error);
      default -> new EngineException(worker + " refused the job: " + detail, error);
    };
  }

  @Override
  public void close() {
    channel.shutdownNow();
  }

  private static <I extends MessageLite, O extends MessageLite> MethodDescriptor<I, O> method(
      String name, MethodDescriptor.MethodType type, Parser<I> requests, Parser<O> responses) {
    return MethodDescriptor.newBuilder(new Marshaller<>(requests), new Marshaller<>(responses))
        .setFullMethodName("streambox.proto.Worker/" + name)
        .setType(type)
        .build();
  }

  /** gRPC's own is for the protobuf that Beam carries, which is not ours. */
  private record Marshaller<T extends MessageLite>(Parser<T> parser)
      implements MethodDescriptor.Marshaller<T> {
    @Override
    public InputStream stream(T message) {
      return new ByteArrayInputStream(message.toByteArray());
    }

    @Override
    public T parse(InputStream in) {
      try {
        return parser.parseFrom(in);
      } catch (IOException e) {
        throw Status.INTERNAL
            .withDescription("a malformed message")
            .withCause(e)
            .asRuntimeException();
      }
    }
  }
}
