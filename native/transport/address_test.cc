#include "transport/address.h"

#include "transport/loaded_functions.h"
#include "transport/test_peers.h"

namespace streambox {
namespace {

TEST(Addresses, AreWrittenAsTheyWereRead) {
  for (const char* text :
       {"shm://a.b-c_1", "tcp://host-1.example:65535", "rdma://[fe80::1%ib0]:0"}) {
    EXPECT_EQ(Address::parse(text).text(), text);
  }
  EXPECT_EQ(Address::parse("tcp://[::1]:7").host, "::1");
  EXPECT_EQ(Address::parse("tcp://localhost:7").numeric().text(), "tcp://127.0.0.1:7");
}

TEST(Addresses, AreRefusedWithTheFormThatWasExpected) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "shm://NAME, rdma://HOST:PORT or tcp://HOST:PORT"},
      {"udp://a:1", "or tcp://HOST:PORT"},
      {"shm://", "64 letters"},
      {"shm://a/b", "64 letters"},
      {"shm://" + std::string(65, 'a'), "64 letters"},
      {"tcp://host", "be tcp://HOST:PORT"},
      {"tcp://:1", "be tcp://HOST:PORT"},
      {"tcp://host:", "be tcp://HOST:PORT"},
      {"tcp://host:65536", "be tcp://HOST:PORT"},
      {"tcp://host:1/", "be tcp://HOST:PORT"},
      {"rdma://::1:1", "be rdma://HOST:PORT"}};
  for (const auto& refused : cases) {
    EXPECT_THAT([&] { Address::parse(refused.first); },
                throws_with<TransportError>(refused.second));
  }
  EXPECT_THAT([] { connect("tcp://127.0.0.1:0", kTestPatience); },
              throws_with<TransportError>("port 0 is only for listening"));
}

// LoadedFunctions looks functions up in a shared library at run time, and is complete if it finds
// them all.
TEST(Availability, ALibraryThatIsMissingIsIncomplete) {
  struct Functions : LoadedFunctions {
    explicit Functions(const char* library) : LoadedFunctions(library) {}
    STREAMBOX_LOAD(getpid);
  };
  EXPECT_FALSE(Functions("libnot-installed.so.1").is_complete());
  EXPECT_EQ(Functions("libc.so.6").getpid(), getpid());
}

}  // namespace
}  // namespace streambox
