package io.streambox.beam.internal.ingress;

import io.streambox.beam.internal.proto.Ingress;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/**
 * The feeds that are open in this JVM. A runner may close a reader and make another whenever it
 * likes, and senders must stay connected meanwhile, so a feed outlives its reader for a time.
 * Thread-safe.
 */
final class FeedRegistry {
  private static final Executor AFTER_LINGERING =
      CompletableFuture.delayedExecutor(30, TimeUnit.SECONDS);

  /** The latest lease for each address. Its lock also guards their state. */
  private static final Map<String, Lease> LEASES = new HashMap<>();

  private FeedRegistry() {}

  /**
   * Takes over the feed of the source's last reader, or else starts to listen.
   *
   * @param position how many of the source's elements the runner has had
   * @throws IllegalStateException if the feed has given more, which the runner has then lost
   */
  static Lease lease(UUID source, Ingress ingress, long position) {
    synchronized (LEASES) {
      Lease last = LEASES.get(ingress.getAddress());
      boolean continues = last != null && last.source.equals(source);
      if (last != null && !continues && last.isReleased) {
        last.closeFeed();
      }
      Feed feed = last != null && continues ? last.feed : new Feed(ingress, position);
      if (feed.position() > position) {
        throw new IllegalStateException(
            "StreamIO at %s was restarted without its last %d records, and only StreamBoxRunner can have senders replay them"
                .formatted(ingress.getAddress(), feed.position() - position));
      }
      Lease lease = new Lease(source, ingress.getAddress(), feed);
      LEASES.put(ingress.getAddress(), lease);
      return lease;
    }
  }

  /** One reader's use of a feed. It has no more say once another reader has taken over. */
  static final class Lease {
    private final UUID source;
    private final String address;
    private final Feed feed;
    private boolean isReleased;

    private Lease(UUID source, String address, Feed feed) {
      this.source = source;
      this.address = address;
      this.feed = feed;
    }

    Feed feed() {
      return feed;
    }

    void release() {
      synchronized (LEASES) {
        isReleased = true;
      }
      AFTER_LINGERING.execute(this::closeFeed);
    }

    void closeFeed() {
      synchronized (LEASES) {
        if (LEASES.remove(address, this)) {
          feed.close();
        }
      }
    }
  }
}
