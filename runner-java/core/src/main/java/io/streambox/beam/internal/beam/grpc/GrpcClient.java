package io.streambox.beam.internal.beam.grpc;

import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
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
import org.jspecify.annotations.Nullable;

/**
 * A connection to one gRPC service whose messages are StreamBox's own Protocol Buffers. It uses the
 * gRPC that Beam vendors, so that users need no second copy. Calls are never retried, and messages
 * may be of any size. Thread-safe.
 */
public final class GrpcClient implements AutoCloseable {
  /**
   * How to secure the connection.
   *
   * @param trustedCertificates a PEM file, or null for the JVM's own certificates
   * @param bearerToken sent with each call, unless it is null
   */
  public record Security(
      boolean usesTls, @Nullable Path trustedCertificates, @Nullable String bearerToken) {}

  /** Takes what a stream receives. It is called on the connection's thread, and must not block. */
  public interface Receiver<T> {
    void onMessage(T message);

    /** The stream has ended. {@code failure} is null if the server ended it normally. */
    void onEnd(@Nullable GrpcException failure);
  }

  /** The sending half of a stream. Not thread-safe. */
  public static final class Sender<T> {
    private final StreamObserver<T> observer;

    private Sender(StreamObserver<T> observer) {
      this.observer = observer;
    }

    public void send(T message) {
      observer.onNext(message);
    }

    /** Tells the server that no more messages will come. */
    public void halfClose() {
      observer.onCompleted();
    }
  }

  private final String service;
  private final ManagedChannel channel;

  /**
   * Creates a client. {@code service} is the service's full name. The connection is made by the
   * first call.
   */
  public GrpcClient(String host, int port, String service, Security security) throws IOException {
    this.service = service;
    Metadata headers = new Metadata();
    if (security.bearerToken() != null) {
      headers.put(
          Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER),
          "Bearer " + security.bearerToken());
    }
    this.channel =
        NettyChannelBuilder.forAddress(host, port, credentials(security))
            .intercept(MetadataUtils.newAttachHeadersInterceptor(headers))
            .maxInboundMessageSize(Integer.MAX_VALUE)
            .disableRetry()
            // Receivers never block, so they need no thread of their own.
            .directExecutor()
            .build();
  }

  private static ChannelCredentials credentials(Security security) throws IOException {
    if (!security.usesTls()) {
      return InsecureChannelCredentials.create();
    }
    TlsChannelCredentials.Builder tls = TlsChannelCredentials.newBuilder();
    Path certificates = security.trustedCertificates();
    if (certificates != null) {
      tls.trustManager(certificates.toFile());
    }
    return tls.build();
  }

  /** Makes a unary call and waits for its response. Throws {@link GrpcException} if it fails. */
  public <I extends MessageLite, O extends MessageLite> O call(
      String name, I request, Parser<I> requests, Parser<O> responses, long timeoutSeconds) {
    try {
      return ClientCalls.blockingUnaryCall(
          channel,
          method(name, MethodDescriptor.MethodType.UNARY, requests, responses),
          CallOptions.DEFAULT.withDeadlineAfter(timeoutSeconds, TimeUnit.SECONDS),
          request);
    } catch (StatusRuntimeException e) {
      throw GrpcException.from(e);
    }
  }

  /** Opens a bidirectional stream, which has no deadline. */
  public <I extends MessageLite, O extends MessageLite> Sender<I> openStream(
      String name, Parser<I> requests, Parser<O> responses, Receiver<O> receiver) {
    MethodDescriptor<I, O> method =
        method(name, MethodDescriptor.MethodType.BIDI_STREAMING, requests, responses);
    return new Sender<>(
        ClientCalls.asyncBidiStreamingCall(
            channel.newCall(method, CallOptions.DEFAULT),
            new StreamObserver<O>() {
              @Override
              public void onNext(O message) {
                receiver.onMessage(message);
              }

              @Override
              public void onError(Throwable error) {
                receiver.onEnd(GrpcException.from(error));
              }

              @Override
              public void onCompleted() {
                receiver.onEnd(null);
              }
            }));
  }

  /** Cancels the calls that are in progress, and does not wait for them. */
  @Override
  public void close() {
    channel.shutdownNow();
  }

  private <I extends MessageLite, O extends MessageLite> MethodDescriptor<I, O> method(
      String name, MethodDescriptor.MethodType type, Parser<I> requests, Parser<O> responses) {
    return MethodDescriptor.newBuilder(new Marshaller<>(requests), new Marshaller<>(responses))
        .setFullMethodName(service + "/" + name)
        .setType(type)
        .build();
  }

  /**
   * Encodes and parses StreamBox's messages. gRPC's own marshaller takes only messages of the
   * Protocol Buffers library that Beam vendors.
   */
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
