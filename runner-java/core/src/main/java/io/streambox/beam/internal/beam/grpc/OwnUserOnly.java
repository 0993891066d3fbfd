package io.streambox.beam.internal.beam.grpc;

import io.streambox.beam.internal.access.PeerUser;
import java.net.InetSocketAddress;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.Attributes;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.Grpc;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.Metadata;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ServerBuilder;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ServerCall;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ServerCallHandler;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ServerInterceptor;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ServerTransportFilter;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.Status;

/**
 * Makes a gRPC server on loopback refuse calls from all users except this process's user and root.
 * Thread-safe.
 */
public final class OwnUserOnly extends ServerTransportFilter implements ServerInterceptor {
  private static final Attributes.Key<Boolean> IS_ADMITTED = Attributes.Key.create("is-admitted");

  private OwnUserOnly() {}

  /**
   * Adds the check to a server, unless this system cannot tell which user owns a connection. Call
   * this after adding any other interceptor, so that the check runs first.
   */
  public static void guard(ServerBuilder<?> server) {
    if (PeerUser.canBeKnown()) {
      OwnUserOnly guard = new OwnUserOnly();
      server.addTransportFilter(guard).intercept(guard);
    }
  }

  /** Looks up the peer's user once for each connection, and records whether it is admitted. */
  @Override
  public Attributes transportReady(Attributes connection) {
    boolean isAdmitted =
        connection.get(Grpc.TRANSPORT_ATTR_REMOTE_ADDR) instanceof InetSocketAddress peer
            && connection.get(Grpc.TRANSPORT_ATTR_LOCAL_ADDR) instanceof InetSocketAddress own
            && PeerUser.isOwnOrRoot(peer, own);
    return connection.toBuilder().set(IS_ADMITTED, isAdmitted).build();
  }

  @Override
  public <I, O> ServerCall.Listener<I> interceptCall(
      ServerCall<I, O> call, Metadata headers, ServerCallHandler<I, O> next) {
    if (Boolean.TRUE.equals(call.getAttributes().get(IS_ADMITTED))) {
      return next.startCall(call, headers);
    }
    call.close(Status.PERMISSION_DENIED.withDescription(PeerUser.REFUSAL), new Metadata());
    return new ServerCall.Listener<>() {};
  }
}
