package io.streambox.beam.internal.beam.jobapi;

import io.streambox.beam.internal.beam.PrivateFields;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.internal.ObjectPool;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.netty.NettyServerBuilder;
import org.apache.beam.vendor.grpc.v1p69p0.io.netty.channel.EventLoopGroup;

/** The Netty threads that all of this JVM's gRPC servers share. */
public final class EventLoops {
  private EventLoops() {}

  /**
   * Stops the threads for good, so it may be called only as the JVM exits. HotSpot delays its exit
   * by 300 ms if any thread is in native code, as these are while they wait for input. gRPC would
   * stop them itself only a second after its last server had stopped.
   */
  public static void stop() {
    NettyServerBuilder defaults = NettyServerBuilder.forPort(0);
    for (String field : List.of("bossEventLoopGroupPool", "workerEventLoopGroupPool")) {
      if (PrivateFields.read(defaults, field) instanceof ObjectPool<?> pool
          && pool.getObject() instanceof EventLoopGroup group) {
        var unused = group.shutdownGracefully(/* quietPeriod= */ 0, 0, TimeUnit.SECONDS);
      }
    }
  }
}
