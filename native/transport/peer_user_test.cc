#include "transport/peer_user.h"

#include <gmock/gmock.h>

#include <sstream>

#include "transport/address.h"

namespace streambox {
namespace {

sockaddr_storage socket_address(const std::string& host_and_port) {
  return Address::parse("tcp://" + host_and_port).resolve();
}

// Returns the user ids of the sockets from `peer` to port 8100, in a table like /proc/net/tcp. The
// table is in hexadecimal: 0100007F is 127.0.0.1, 1FA4 is port 8100, and 1000 is port 4096. Socket
// 3 has been closed, so it has inode 0 and is listed as root's.
std::vector<std::optional<uid_t>> owners_of(const std::string& peer) {
  std::istringstream table(
      R"(  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
 0: 0100007F:1FA4 0100007F:1000 01 00000000:00000000 00:00000000 00000000   500        0 71 1
 1: 0100007F:1000 0100007F:1FA4 01 00000000:00000000 00:00000000 00000000   600        0 72 1
 2: 0100007F:1000 0100007F:0050 01 00000000:00000000 00:00000000 00000000   700        0 73 1
 3: 0100007F:1001 0100007F:1FA4 05 00000000:00000000 03:00001697 00000000     0        0 0 3
 4: 0000000000000000FFFF00000100007F:1002 0000000000000000FFFF00000100007F:1FA4 01 0:0 0:0 0 800 0 74
 5: 00000000000000000000000001000000:1003 00000000000000000000000001000000:1FA4 01 0:0 0:0 0 900 0 75
)");
  return socket_owners(table, socket_address(peer), 8100);
}

TEST(PeerUser, IsTheOwnerOfTheOtherEndInEitherProtocol) {
  EXPECT_THAT(owners_of("127.0.0.1:4096"), testing::ElementsAre(600));
  EXPECT_THAT(owners_of("127.0.0.1:4098"), testing::ElementsAre(800));
  EXPECT_THAT(owners_of("[::1]:4099"), testing::ElementsAre(900));
  EXPECT_THAT(owners_of("127.0.0.2:4096"), testing::IsEmpty());
}

TEST(PeerUser, IsNotRootJustBecauseItHasClosedItsSocket) {
  EXPECT_THAT(owners_of("127.0.0.1:4097"), testing::ElementsAre(std::nullopt));
}

TEST(PeerUser, IsLookedForOnAnyLoopbackAddress) {
  EXPECT_TRUE(is_loopback(socket_address("127.1.2.3:1")));
  EXPECT_TRUE(is_loopback(socket_address("[::1]:1")));
  EXPECT_FALSE(is_loopback(socket_address("0.0.0.0:1")));
  EXPECT_FALSE(is_loopback(socket_address("[::]:1")));
}

}  // namespace
}  // namespace streambox
