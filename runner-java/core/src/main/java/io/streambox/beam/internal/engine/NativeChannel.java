package io.streambox.beam.internal.engine;

import java.nio.charset.StandardCharsets;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Messages to and from another process, by shared memory, RDMA or TCP; see
 * native/transport/channel.h. Any thread may send, and one may receive. Failures are {@link
 * EngineException}s that name the address and the cause. Waits ignore interrupts.
 */
public final class NativeChannel implements AutoCloseable {
  private final long id;
  private final AtomicBoolean isClosed = new AtomicBoolean();

  /** Tries once. */
  public NativeChannel(String address) {
    NativeLibrary.load();
    id = connect(address.getBytes(StandardCharsets.UTF_8));
  }

  /** Throws unless this machine has the transport of such an address. */
  public static void checkAvailable(String address) {
    NativeLibrary.load();
    checkAvailable(address.getBytes(StandardCharsets.UTF_8));
  }

  private static native void checkAvailable(byte[] address);

  private static native long connect(byte[] address);

  /** Waits while the peer is behind. */
  public synchronized void send(byte[] message) {
    send(id, message);
  }

  private static native void send(long id, byte[] message);

  /** False if nothing has begun to arrive in that time. */
  public boolean await(int millis) {
    return await(id, millis);
  }

  private static native boolean await(long id, int millis);

  public byte[] receive(int maxBytes) {
    return receive(id, maxBytes);
  }

  private static native byte[] receive(long id, int maxBytes);

  /** Makes the calls that are waiting throw. What is still on its way may be lost. */
  @Override
  public void close() {
    if (!isClosed.getAndSet(true)) {
      close(id);
    }
  }

  private static native void close(long id);
}
