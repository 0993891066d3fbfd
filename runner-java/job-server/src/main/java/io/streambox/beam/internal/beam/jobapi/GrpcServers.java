package io.streambox.beam.internal.beam.jobapi;

import io.streambox.beam.internal.beam.grpc.OwnUserOnly;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.beam.model.pipeline.v1.Endpoints;
import org.apache.beam.sdk.fn.server.FnService;
import org.apache.beam.sdk.fn.server.GrpcFnServer;
import org.apache.beam.sdk.fn.server.ServerFactory;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.BindableService;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ForwardingServerCall;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ForwardingServerCallListener;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.Metadata;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.Server;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ServerCall;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ServerCallHandler;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ServerInterceptor;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ServerInterceptors;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.Status;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.StatusRuntimeException;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.netty.NettyServerBuilder;
import org.apache.beam.vendor.guava.v32_1_2_jre.com.google.common.base.Ascii;
import org.apache.beam.vendor.guava.v32_1_2_jre.com.google.common.base.Throwables;
import org.apache.beam.vendor.guava.v32_1_2_jre.com.google.common.net.HostAndPort;

/**
 * Starts and owns the job server's gRPC servers, which all listen on one address. Not thread-safe.
 */
final class GrpcServers implements AutoCloseable {
  private static final int MAX_MESSAGE_BYTES = 256 << 20;

  private final InetAddress address;
  private final boolean refusesOtherUsers;
  private final List<Server> started = new ArrayList<>();

  /**
   * On loopback, only this process's operating-system user and root may connect, unless {@code
   * allowsOtherUsers} is set.
   */
  GrpcServers(InetAddress address, boolean allowsOtherUsers) {
    this.refusesOtherUsers = address.isLoopbackAddress() && !allowsOtherUsers;
    this.address = address;
  }

  /** Starts a server for some services. Returns the HOST:PORT that clients should use. */
  String listen(int port, List<? extends BindableService> services) throws IOException {
    NettyServerBuilder builder =
        NettyServerBuilder.forAddress(new InetSocketAddress(address, port))
            .maxInboundMessageSize(MAX_MESSAGE_BYTES)
            .permitKeepAliveTime(1, TimeUnit.SECONDS);
    for (BindableService service : services) {
      // With useInputStreamMessages, messages are parsed where the interceptor can see a parsing
      // failure.
      builder.addService(
          ServerInterceptors.intercept(
              ServerInterceptors.useInputStreamMessages(service.bindService()),
              new CauseDescriber()));
    }
    if (refusesOtherUsers) {
      OwnUserOnly.guard(builder);
    }
    try {
      started.add(builder.build().start());
    } catch (IOException e) {
      throw new IOException(
          "cannot listen on "
              + address.getHostAddress()
              + ":"
              + port
              + ": "
              + Throwables.getRootCause(e).getMessage(),
          e);
    }
    String host =
        address.isAnyLocalAddress()
            ? InetAddress.getLocalHost().getHostName()
            : address.getHostAddress();
    return HostAndPort.fromParts(host, lastStarted().getPort()).toString();
  }

  <T extends FnService> GrpcFnServer<T> listen(int port, T service) throws IOException {
    return GrpcFnServer.allocatePortAndCreateFor(
        service,
        new ServerFactory() {
          @Override
          public Server allocateAddressAndCreate(
              List<BindableService> services, Endpoints.ApiServiceDescriptor.Builder url)
              throws IOException {
            url.setUrl(listen(port, services));
            return lastStarted();
          }

          @Override
          public Server create(List<BindableService> services, Endpoints.ApiServiceDescriptor url) {
            throw new UnsupportedOperationException("The port has been chosen already");
          }
        });
  }

  private Server lastStarted() {
    return started.get(started.size() - 1);
  }

  /** Stops the servers, giving clients a moment to hear how their jobs ended. */
  @Override
  public void close() {
    started.forEach(Server::shutdown);
    try {
      for (Server server : started) {
        server.awaitTermination(1, TimeUnit.SECONDS);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /**
   * Describes a failed call by its cause. Beam's services often set only the cause, which gRPC does
   * not send to the client.
   */
  private static final class CauseDescriber implements ServerInterceptor {
    @Override
    public <I, O> ServerCall.Listener<I> interceptCall(
        ServerCall<I, O> call, Metadata headers, ServerCallHandler<I, O> next) {
      ServerCall<I, O> describingCall =
          new ForwardingServerCall.SimpleForwardingServerCall<>(call) {
            @Override
            public void close(Status status, Metadata trailers) {
              boolean lacksDescription =
                  status.getDescription() == null && status.getCause() != null;
              super.close(
                  lacksDescription
                      ? status.withDescription(
                          Ascii.truncate(String.valueOf(status.getCause()), 2000, "..."))
                      : status,
                  trailers);
            }
          };
      return new ForwardingServerCallListener.SimpleForwardingServerCallListener<>(
          next.startCall(describingCall, headers)) {
        @Override
        public void onMessage(I message) {
          try {
            super.onMessage(message);
          } catch (StatusRuntimeException e) {
            describingCall.close(e.getStatus(), new Metadata());
            throw e;
          }
        }
      };
    }
  }
}
