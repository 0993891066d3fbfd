package io.streambox.beam.internal.access;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Finds out which user is at the other end of a TCP connection on loopback. That end is also a
 * socket of this machine, and Linux lists each socket's owner, so ordinary clients and tunnels need
 * no credentials. native/transport/peer_user.cc does the same for the engine's listeners.
 */
public final class PeerUser {
  /** The message for a client that is refused. */
  public static final String REFUSAL =
      "StreamBox admits only its own user and root here; see --streamboxAllowOtherUsers";

  private static final List<Path> TABLES =
      List.of(Path.of("/proc/net/tcp"), Path.of("/proc/net/tcp6"));

  /**
   * How many times the kernel's socket tables are read before giving up. They change while they are
   * read, so one reading can miss a line.
   */
  private static final int MAX_READS = 3;

  // The columns of a line in those tables.
  private static final int LOCAL = 1;
  private static final int REMOTE = 2;
  private static final int USER = 7;
  private static final int INODE = 9;

  private PeerUser() {}

  /** Whether a peer's user can be found out, which is so only on Linux. */
  public static boolean canBeKnown() {
    return System.getProperty("os.name").equals("Linux");
  }

  /**
   * Whether the peer is this process's user or root. A peer that has already closed its socket is
   * neither.
   */
  public static boolean isOwnOrRoot(InetSocketAddress peer, InetSocketAddress own) {
    try {
      List<OptionalLong> owners = new ArrayList<>();
      for (int reads = 0; reads < MAX_READS && owners.isEmpty(); reads++) {
        for (Path table : TABLES.stream().filter(Files::exists).toList()) {
          try (Stream<String> lines = Files.lines(table)) {
            owners.addAll(ownersIn(lines, peer, own));
          }
        }
      }
      return !owners.isEmpty()
          && List.of(OptionalLong.of(0), OptionalLong.of(OwnUser.id())).containsAll(owners);
    } catch (IOException e) {
      throw new UncheckedIOException("Could not find out who has connected", e);
    }
  }

  /**
   * Returns the owners of the sockets in a table that match a connection. A socket that no process
   * has open any more is listed as root's, but is returned as having no owner.
   */
  static List<OptionalLong> ownersIn(
      Stream<String> table, InetSocketAddress peer, InetSocketAddress own) {
    Set<String> peerNames = asListed(peer);
    Set<String> ownNames = asListed(own);
    return table
        .filter(line -> peerNames.stream().anyMatch(line::contains))
        .map(line -> line.strip().split(" +"))
        .filter(socket -> peerNames.contains(socket[LOCAL]) && ownNames.contains(socket[REMOTE]))
        .map(
            socket ->
                socket[INODE].equals("0")
                    ? OptionalLong.empty()
                    : OptionalLong.of(Long.parseLong(socket[USER])))
        .toList();
  }

  /**
   * Returns the ways in which the tables may spell an address. A dual-stack socket is listed with
   * its IPv4 address mapped to IPv6.
   */
  private static Set<String> asListed(InetSocketAddress address) {
    byte[] host = address.getAddress().getAddress();
    if (host.length > Integer.BYTES) {
      return Set.of(asListed(host, address.getPort()));
    }
    byte[] mapped = ByteBuffer.allocate(16).putLong(0).putInt(0xffff).put(host).array();
    return Set.of(asListed(host, address.getPort()), asListed(mapped, address.getPort()));
  }

  /** Formats an address as the kernel does: in 32-bit words, each in the machine's byte order. */
  private static String asListed(byte[] host, int port) {
    StringBuilder text = new StringBuilder();
    for (IntBuffer words = ByteBuffer.wrap(host).order(ByteOrder.nativeOrder()).asIntBuffer();
        words.hasRemaining(); ) {
      text.append(String.format(Locale.ROOT, "%08X", words.get()));
    }
    return text.append(String.format(Locale.ROOT, ":%04X", port)).toString();
  }
}
