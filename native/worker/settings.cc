#include "worker/settings.h"

#include <arpa/inet.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <climits>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <vector>

#include "flags/flag_parser.h"

namespace streambox {

const char* const kWorkerUsage = R"(Usage: streambox-worker [FLAG...]
Runs the engine for jobs that are given --streamboxWorker=HOST:PORT.

  --listen=HOST:PORT   By default 127.0.0.1:8100. Port 0 is any that is free.
                       An address other than loopback needs the next three.
  --tls-cert=FILE      The worker's certificate chain, in PEM
  --tls-key=FILE       Its private key, in PEM
  --token-file=FILE    The token that clients must show: 16 or more ASCII characters
  --allow-other-users  Without a token, admits every local user, not just its own and root
  --allow-unencrypted-data
                       With TLS, still lets jobs' data go by RDMA or TCP, in the clear
  --data-port=PORT     For RDMA and TCP. By default any that is free
  --memory=SIZE        For all jobs together, such as 64g. By default 3/4 of the machine's
  --spill-dir=DIR      For what does not fit a job's budget. By default /tmp
  --max-frame=SIZE     The largest message that it takes. By default 1025m
)";

namespace {

constexpr size_t kMinTokenBytes = 16;
constexpr size_t kMaxFileBytes = size_t{1} << 20;

[[noreturn]] void refuse(std::string_view flag, std::string_view expected, std::string_view value) {
  throw std::invalid_argument(std::string(flag) + " must be " + std::string(expected) +
                              ", but is '" + std::string(value) + "'");
}

// Parses the number at the front of `text`, and leaves in `text` what follows it.
std::optional<size_t> take_number(std::string_view& text) {
  size_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(end - text.data());
  return error == std::errc() ? std::optional(number) : std::nullopt;
}

// Parses a size such as 512m. The units m, g and t are 2^20, 2^30 and 2^40 bytes.
size_t parse_size(std::string_view flag, std::string_view value, size_t max_bytes) {
  std::string_view unit = value;
  const std::optional<size_t> number = take_number(unit);
  const size_t power = unit.size() == 1
                           ? std::string_view("mgt").find(static_cast<char>(std::tolower(unit[0])))
                           : std::string_view::npos;
  if (!number || *number == 0 || power == std::string_view::npos ||
      *number > max_bytes >> (20 + 10 * power)) {
    refuse(flag, "a size like 512m or 4g, of at most " + std::to_string(max_bytes >> 20) + "m",
           value);
  }
  return *number << (20 + 10 * power);
}

std::optional<uint16_t> to_port(std::string_view text) {
  const std::optional<size_t> port = take_number(text);
  if (!port || *port > UINT16_MAX || !text.empty()) return std::nullopt;
  return static_cast<uint16_t>(*port);
}

void parse_address(std::string_view value, WorkerSettings& settings) {
  const size_t colon = value.rfind(':');
  const std::optional<uint16_t> port =
      to_port(colon == std::string_view::npos ? "" : value.substr(colon + 1));
  if (!port || colon == 0) refuse("--listen", "HOST:PORT", value);
  settings.host = value.substr(0, colon);
  settings.port = *port;
}

std::string read_file(std::string_view flag, std::string_view path) {
  std::ifstream file{std::string(path), std::ios::binary};
  std::string contents(kMaxFileBytes, '\0');
  file.read(contents.data(), kMaxFileBytes);
  contents.resize(file.gcount());
  if (contents.empty() || !file.eof()) {
    refuse(flag, "a readable file, not empty and under 1 MiB", path);
  }
  // Some editors start a file with a byte order mark.
  return contents.starts_with("\xEF\xBB\xBF") ? contents.substr(3) : contents;
}

std::string read_token(std::string_view flag, std::string_view path) {
  std::string token = read_file(flag, path);
  token.erase(token.find_last_not_of(" \t\r\n") + 1);
  token.erase(0, token.find_first_not_of(" \t\r\n"));
  if (token.size() < kMinTokenBytes ||
      !std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    refuse(flag, "a file with one word of 16 or more ASCII characters", path);
  }
  return token;
}

// Host names are not resolved, since the address behind a name can change after this check.
bool is_loopback(const std::string& host) {
  in_addr address{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

uint16_t parse_port(std::string_view flag, std::string_view value) {
  const std::optional<uint16_t> port = to_port(value);
  if (!port) refuse(flag, "a number from 0 to 65535", value);
  return *port;
}

std::string writable_directory(std::string_view flag, const std::string& path) {
  if (!std::filesystem::is_directory(path) || access(path.c_str(), W_OK | X_OK) != 0) {
    refuse(flag, "a directory that can be written to", path);
  }
  return path;
}

// A flag that sets `field`, which it borrows, to convert(flag, value).
template <typename Field, typename Convert>
Flag value_flag(std::string name, Field& field, Convert convert) {
  return {std::move(name), [&field, convert](const std::string& flag, const std::string& value) {
            field = convert(flag, value);
          }};
}

std::vector<Flag> flags_that_set(WorkerSettings& settings) {
  const auto size_up_to = [](size_t max_bytes) {
    return [max_bytes](std::string_view flag, std::string_view value) {
      return parse_size(flag, value, max_bytes);
    };
  };
  return {
      {"--listen", [&settings](const auto&, const auto& value) { parse_address(value, settings); }},
      value_flag("--tls-cert", settings.certificate, read_file),
      value_flag("--tls-key", settings.private_key, read_file),
      value_flag("--token-file", settings.token, read_token),
      switch_flag("--allow-other-users", settings.allows_other_users),
      switch_flag("--allow-unencrypted-data", settings.allows_unencrypted_data),
      value_flag("--data-port", settings.data_port, parse_port),
      value_flag("--memory", settings.memory_bytes, size_up_to(size_t{1} << 60)),
      value_flag("--spill-dir", settings.spill_directory, writable_directory),
      value_flag("--max-frame", settings.max_frame_bytes, size_up_to(INT_MAX)),
  };
}

}  // namespace

WorkerSettings WorkerSettings::parse(std::span<const std::string_view> arguments) {
  WorkerSettings settings;
  const ParsedArguments parsed =
      parse_flags(arguments, flags_that_set(settings), ValueSyntax::kAfterEqualsOrSpace);
  if (parsed.shows_help) return {.shows_help = true};
  if (!parsed.rest.empty()) {
    const std::string& unknown = parsed.rest.front();
    throw std::invalid_argument("unknown flag '" + unknown.substr(0, unknown.find('=')) +
                                "'; see --help");
  }
  if (settings.certificate.empty() != settings.private_key.empty()) {
    throw std::invalid_argument("--tls-cert and --tls-key must be given together");
  }
  if (!is_loopback(settings.host) && (settings.certificate.empty() || settings.token.empty())) {
    throw std::invalid_argument("to listen on " + settings.host +
                                ", which is not loopback, the worker needs TLS and a token: give "
                                "--tls-cert, --tls-key and --token-file");
  }
  return settings;
}

}  // namespace streambox
