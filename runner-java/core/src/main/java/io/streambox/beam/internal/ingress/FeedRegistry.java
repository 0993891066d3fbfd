package io.streambox.beam.internal.ingress;

import io.streambox.beam.internal.proto.Ingress;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/**
 * Tracks the {@link Feed}s that are open in this JVM. A runner may close a reader and create
 * another at any time, and senders must stay connected meanwhile, so a feed outlives its reader for
 * a while. Thread-safe.
 */
final class FeedRegistry {
  /** Delays the closing of a released feed, so that another reader has time to take it over. */
  private static final Executor DELAYED_CLOSER =
      CompletableFuture.delayedExecutor(30, TimeUnit.SECONDS);

  /** The latest lease for each address. This map's lock also guards the leases' fields. */
  private static final Map<String, Lease> LEASES = new HashMap<>();

  private FeedRegistry() {}

  /**
   * Takes over the feed of the source's previous reader, or else starts to listen.
   *
   * @param source the id of the {@link IngressSource}, which all of its readers share
   * @param position how many of the source's elements the runner has received
   * @throws IllegalStateException if the feed has returned more elements than that, which means
   *     that the runner has lost some
   */
  static Lease lease(UUID source, Ingress ingress, long position) {
    synchronized (LEASES) {
      Lease last = LEASES.get(ingress.getAddress());
      boolean isSameSource = last != null && last.source.equals(source);
      // Another source's released feed is closed without the delay, to free the address. If that
      // feed is still in use, the new feed fails to listen.
      if (last != null && !isSameSource && last.isReleased) {
        last.closeFeed();
      }
      Feed feed = last != null && isSameSource ? last.feed : new Feed(ingress, position);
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

  /**
   * One reader's use of a feed. Once another reader has taken the feed over, this lease can no
   * longer close it.
   */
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

    /**
     * Ends this reader's use. The feed is closed after a delay, unless it has been taken over by
     * then.
     */
    void release() {
      synchronized (LEASES) {
        isReleased = true;
      }
      DELAYED_CLOSER.execute(this::closeFeed);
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
