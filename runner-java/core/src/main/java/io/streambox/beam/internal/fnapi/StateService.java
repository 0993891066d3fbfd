package io.streambox.beam.internal.fnapi;

import org.apache.beam.model.fnexecution.v1.BeamFnApi;
import org.apache.beam.model.fnexecution.v1.BeamFnStateGrpc;
import org.apache.beam.runners.fnexecution.state.GrpcStateService;
import org.apache.beam.sdk.fn.server.FnService;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.stub.StreamObserver;

/** Beam's state service, made safe for responses that come from several threads. */
@SuppressWarnings("try") // It is never used in a try-with-resources.
final class StateService extends BeamFnStateGrpc.BeamFnStateImplBase implements FnService {
  /** Beam's service, with which each running bundle registers the handler of its requests. */
  final GrpcStateService requests = GrpcStateService.create();

  @Override
  public StreamObserver<BeamFnApi.StateRequest> state(
      StreamObserver<BeamFnApi.StateResponse> toHarness) {
    return requests.state(new Responses(toHarness));
  }

  @Override
  public void close() throws Exception {
    requests.close();
  }

  /**
   * The stream to a harness, which ignores all that follows its end. Beam ends it both when the
   * service closes and when the harness hangs up, and gRPC would log the second as an error.
   */
  private static final class Responses implements StreamObserver<BeamFnApi.StateResponse> {
    private final StreamObserver<BeamFnApi.StateResponse> toHarness;
    private boolean hasEnded;

    Responses(StreamObserver<BeamFnApi.StateResponse> toHarness) {
      this.toHarness = toHarness;
    }

    @Override
    public synchronized void onNext(BeamFnApi.StateResponse response) {
      if (!hasEnded) {
        toHarness.onNext(response);
      }
    }

    @Override
    public void onError(Throwable error) {
      end(() -> toHarness.onError(error));
    }

    @Override
    public void onCompleted() {
      end(toHarness::onCompleted);
    }

    private synchronized void end(Runnable ending) {
      if (!hasEnded) {
        hasEnded = true;
        ending.run();
      }
    }
  }
}
