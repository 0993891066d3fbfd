#include "worker/settings.h"

#include <gmock/gmock.h>

#include <fstream>

namespace streambox {
namespace {

WorkerSettings parse(const std::vector<std::string>& arguments) {
  return WorkerSettings::parse(std::vector<std::string_view>(arguments.begin(), arguments.end()));
}

void expect_refusal(const std::vector<std::string>& arguments, const std::string& reason) {
  EXPECT_THAT([&] { parse(arguments); },
              testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(reason)));
}

std::string file_with(const std::string& contents) {
  std::string path =
      testing::TempDir() + "streambox-" + std::to_string(std::hash<std::string>()(contents));
  std::ofstream(path) << contents;
  return path;
}

TEST(WorkerSettings, ListenOnLoopbackByDefault) { EXPECT_EQ(parse({}).host, "127.0.0.1"); }

TEST(WorkerSettings, TakeBothSpellingsOfAValue) {
  const WorkerSettings settings = parse({"--listen", "[::1]:9", "--memory=2G"});
  EXPECT_EQ(settings.host, "[::1]");
  EXPECT_EQ(settings.port, 9);
  EXPECT_EQ(settings.memory_bytes, size_t{2} << 30);
}

TEST(WorkerSettings, TakeAFlagThatHasNoValue) {
  EXPECT_FALSE(parse({}).allows_unencrypted_data);
  const WorkerSettings settings = parse({"--allow-unencrypted-data", "--data-port", "9"});
  EXPECT_TRUE(settings.allows_unencrypted_data);
  EXPECT_EQ(settings.data_port, 9);
}

TEST(WorkerSettings, NeedTlsAndATokenBeyondLoopback) {
  const std::string file = file_with("0123456789abcdef");
  for (const std::string host : {"0.0.0.0", "[::]", "127.0.0.1.example", "128.0.0.1"}) {
    const std::string listen = "--listen=" + host + ":1";
    expect_refusal({listen}, "needs TLS and a token");
    expect_refusal({listen, "--token-file", file}, "needs TLS and a token");
    expect_refusal({listen, "--tls-cert", file, "--tls-key", file}, "needs TLS and a token");
    EXPECT_EQ(parse({listen, "--tls-cert", file, "--tls-key", file, "--token-file", file}).host,
              host);
  }
}

TEST(WorkerSettings, ReadATokenAsEditorsSaveIt) {
  EXPECT_EQ(parse({"--token-file", file_with("\xEF\xBB\xBF 0123456789abcdef\r\n")}).token,
            "0123456789abcdef");
  for (const char* wrong : {"", "\n", "short", "two words, each long enough"}) {
    expect_refusal({"--token-file", file_with(wrong)}, "--token-file must be");
  }
}

TEST(WorkerSettings, NameTheFlagThatIsWrong) {
  for (const char* address : {"8100", ":8100", "localhost:", "localhost:65536", "localhost:-1"}) {
    expect_refusal({"--listen", address}, "--listen must be HOST:PORT");
  }
  for (const char* size : {"", "0m", "4", "4x", "-1g", "99999999999t"}) {
    expect_refusal({"--memory", size}, "--memory must be a size");
  }
  expect_refusal({"--max-frame=2g"}, "of at most 2047m");
  expect_refusal({"--tls-key=/"}, "--tls-key must be a readable file");
  expect_refusal({"--tls-key", file_with("key")}, "must be given together");
  expect_refusal({"--spill-dir", file_with("key")}, "--spill-dir must be a directory");
  expect_refusal({"--data-port=65536"}, "--data-port must be a number");
  expect_refusal({"--allow-unencrypted-data=no"}, "given without a value");
  expect_refusal({"--colour"}, "unknown flag '--colour'");
}

}  // namespace
}  // namespace streambox
