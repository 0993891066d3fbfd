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
 * Tells who is at the other end of a TCP connection on loopback. That end is a socket of this
 * machine too, and Linux lists its owner, so stock clients and tunnels need to show nothing.
 * native/transport/peer_user.cc does the same for the engine's listeners.
 */
public final class PeerUser {
  /** What a listener tells those that it turns away. */
  public static final String REFUSAL =
      "StreamBox admits only its own user and root here; see --streamboxAllowOtherUsers";

  private static final List<Path> TABLES =
      List.of(Path.of("/proc/net/tcp"), Path.of("/proc/net/tcp6"));

  /** The tables change as they are read, so a line can be missed. */
  private static final int MAX_READS = 3;

  // The columns of a table.
  private static final int LOCAL = 1;
  private static final int REMOTE = 2;
  private static final int USER = 7;
  private static final int INODE = 9;

  private PeerUser() {}

  /** Other systems do not say who a peer is. */
  public static boolean canBeKnown() {
    return System.getProperty("os.name").equals("Linux");
  }

  /** It is not if it has closed its socket already. */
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

  /** A socket that no process has any more is listed as root's, but is nobody's. */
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

  /** A socket that has both protocols is listed with its IPv4 address mapped. */
  private static Set<String> asListed(InetSocketAddress address) {
    byte[] host = address.getAddress().getAddress();
    if (host.length > Integer.BYTES) {
      return Set.of(asListed(host, address.getPort()));
    }
    byte[] mapped = ByteBuffer.allocate(16).putLong(0).putInt(0xffff).put(host).array();
    return Set.of(asListed(host, address.getPort()), asListed(mapped, address.getPort()));
  }

  /** The kernel prints an address a word at a time, each as it lies in memory. */
  private static String asListed(byte[] host, int port) {
    StringBuilder text = new StringBuilder();
    for (IntBuffer words = ByteBuffer.wrap(host).order(ByteOrder.nativeOrder()).asIntBuffer();
        words.hasRemaining(); ) {
      text.append(String.format(Locale.ROOT, "%08X", words.get()));
    }
    return text.append(String.format(Locale.ROOT, ":%04X", port)).toString();
  }
}
