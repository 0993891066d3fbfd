package io.streambox.beam.internal.beam.grpc;

import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.Status;

/** A gRPC call has failed. */
public final class GrpcException extends RuntimeException {
  /** The gRPC status codes that callers tell apart. */
  public enum Code {
    DEADLINE_EXCEEDED,
    UNIMPLEMENTED,
    FAILED_PRECONDITION,

    /** UNAVAILABLE, CANCELLED, UNKNOWN or INTERNAL, which is how a lost connection shows. */
    CONNECTION_LOST,
    OTHER
  }

  private final Code code;

  private GrpcException(Code code, String message, Throwable cause) {
    super(message, cause);
    this.code = code;
  }

  /** Interprets whatever a call threw. The message is its status's description and cause. */
  public static GrpcException from(Throwable error) {
    if (error instanceof GrpcException known) {
      return known;
    }
    Status status = Status.fromThrowable(error);
    Code code =
        switch (status.getCode()) {
          case DEADLINE_EXCEEDED -> Code.DEADLINE_EXCEEDED;
          case UNIMPLEMENTED -> Code.UNIMPLEMENTED;
          case FAILED_PRECONDITION -> Code.FAILED_PRECONDITION;
          case UNAVAILABLE, CANCELLED, UNKNOWN, INTERNAL -> Code.CONNECTION_LOST;
          default -> Code.OTHER;
        };
    Throwable cause = status.getCause();
    return new GrpcException(
        code, status.getDescription() + (cause == null ? "" : ": " + cause.getMessage()), error);
  }

  public Code code() {
    return code;
  }
}
