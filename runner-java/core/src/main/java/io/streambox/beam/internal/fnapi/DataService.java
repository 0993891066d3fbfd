package io.streambox.beam.internal.fnapi;

import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.beam.model.fnexecution.v1.BeamFnApi.Elements;
import org.apache.beam.model.fnexecution.v1.BeamFnDataGrpc;
import org.apache.beam.sdk.fn.server.FnService;
import org.apache.beam.sdk.fn.stream.OutboundObserverFactory;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.stub.StreamObserver;

/**
 * The stream of elements and timers to and from one harness. Unlike in Beam's own service, no call
 * waits for a harness that may have died, and closing is not reported as an error. Thread-safe.
 */
final class DataService extends BeamFnDataGrpc.BeamFnDataImplBase implements FnService {
  /**
   * Receives one Beam bundle's output, on gRPC's thread. Blocking that thread holds back all of the
   * harness's output.
   */
  interface Receiver {
    void accept(Elements.Data chunk);

    void accept(Elements.Timers timers);
  }

  private final Map<String, Receiver> byInstruction = new ConcurrentHashMap<>();
  private final CompletableFuture<StreamObserver<Elements>> outbound = new CompletableFuture<>();

  private final Runnable onBroken;

  /** Calls {@code onBroken}, on gRPC's thread, if the stream from the harness fails. */
  DataService(Runnable onBroken) {
    this.onBroken = onBroken;
  }

  /** Delivers the output of the Beam bundle with this instruction id to the receiver. */
  void register(String instructionId, Receiver receiver) {
    byInstruction.put(instructionId, receiver);
  }

  /** Stops delivery for a bundle. Any of its output that still arrives is dropped. */
  void unregister(String instructionId) {
    byInstruction.remove(instructionId);
  }

  /**
   * Sends a message. Blocks until the harness has connected and has room for it, or this service is
   * closed.
   */
  void send(Elements message) {
    outbound.join().onNext(message);
  }

  @Override
  public StreamObserver<Elements> data(StreamObserver<Elements> toHarness) {
    StreamObserver<Elements> inbound = new Inbound();
    outbound.complete(
        OutboundObserverFactory.serverDirect().outboundObserverFor(unused -> toHarness, inbound));
    return inbound;
  }

  @Override
  public void close() {
    if (!outbound.cancel(false)) {
      outbound.join().onCompleted();
    }
  }

  private final class Inbound implements StreamObserver<Elements> {
    @Override
    public void onNext(Elements message) {
      message
          .getDataList()
          .forEach(chunk -> find(chunk.getInstructionId()).ifPresent(to -> to.accept(chunk)));
      message
          .getTimersList()
          .forEach(timers -> find(timers.getInstructionId()).ifPresent(to -> to.accept(timers)));
    }

    private Optional<Receiver> find(String instructionId) {
      return Optional.ofNullable(byInstruction.get(instructionId));
    }

    // This stream can fail alone, and the harness's bundles would then never end.
    @Override
    public void onError(Throwable error) {
      onBroken.run();
    }

    @Override
    public void onCompleted() {}
  }
}
