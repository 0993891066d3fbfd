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
 * Tests the parsing of the kernel's tables. test_other_users.py tests a real connection from a
 * second user.
 */
public class PeerUserTest {
  private static final InetSocketAddress PEER =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0xabcd);
  private static final InetSocketAddress OWN =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0x1f90);

  private static String line(String local, String remote, int user, int inode) {
    return "   7: %s %s 01 00000000:00000000 00:00000000 00000000 %5d        0 %d 1"
        .formatted(local, remote, user, inode);
  }

  @Test
  public void theOwnerIsThatOfThePeersEndInEitherTable() {
    for (String host : List.of("0100007F", "0000000000000000FFFF00000100007F")) {
      Stream<String> table =
          Stream.of(
              line(host + ":1F90", host + ":ABCD", 1, 10),
              line(host + ":ABCD", host + ":1F91", 2, 11),
              line(host + ":ABCD", host + ":1F90", 3, 12));
      assertEquals(List.of(OptionalLong.of(3)), PeerUser.ownersIn(table, PEER, OWN));
    }
  }

  @Test
  public void aSocketThatHasBeenClosedIsNotRoots() {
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
      assertFalse(PeerUser.isOwnOrRoot(new InetSocketAddress(own.getAddress(), 1), own));
    }
  }
}
