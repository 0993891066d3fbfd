package io.streambox.beam.internal.access;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.junit.Test;

/**
 * Tests how the user at the other end of a loopback connection is found in Linux's tables of TCP
 * sockets. test_other_users.py tests a real connection from a second user.
 */
public class PeerUserTest {
  private static final InetSocketAddress PEER =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0xabcd);
  private static final InetSocketAddress OWN =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0x1f90);

  /**
   * Returns a socket's line of /proc/net/tcp. {@code local} and {@code remote} are HOST:PORT in
   * hexadecimal, and {@code user} is the id of the socket's owner.
   */
  private static String line(String local, String remote, int user, int inode) {
    return "   7: %s %s 01 00000000:00000000 00:00000000 00000000 %5d        0 %d 1"
        .formatted(local, remote, user, inode);
  }

  @Test
  public void theOwnerIsThatOfThePeersEndInEitherTable() {
    // These are 127.0.0.1 as the IPv4 table and the IPv6 table spell it.
    for (String host : List.of("0100007F", "0000000000000000FFFF00000100007F")) {
      // The lines are our own end of the connection, a socket that is connected to another port,
      // and the peer's end, whose owner is user 3.
      Stream<String> table =
          Stream.of(
              line(host + ":1F90", host + ":ABCD", 1, 10),
              line(host + ":ABCD", host + ":1F91", 2, 11),
              line(host + ":ABCD", host + ":1F90", 3, 12));
      assertEquals(List.of(OptionalLong.of(3)), PeerUser.ownersIn(table, PEER, OWN));
    }
  }

  @Test
  public void aClosedSocketIsNotTakenToBelongToRoot() {
    // The kernel lists a closed socket with user 0, which is root, and inode 0.
    assertEquals(
        List.of(OptionalLong.empty()),
        PeerUser.ownersIn(Stream.of(line("0100007F:ABCD", "0100007F:1F90", 0, 0)), PEER, OWN));
  }

  @Test
  public void ourOwnConnectionIsAdmittedAndAnUnknownOneIsNot() throws IOException {
    try (ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Socket client = new Socket(listener.getInetAddress(), listener.getLocalPort())) {
      InetSocketAddress own = (InetSocketAddress) listener.getLocalSocketAddress();
      assertTrue(PeerUser.isOwnOrRoot((InetSocketAddress) client.getLocalSocketAddress(), own));
      // No connection has been made from port 1.
      assertFalse(PeerUser.isOwnOrRoot(new InetSocketAddress(own.getAddress(), 1), own));
    }
  }
}
