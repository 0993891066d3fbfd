#include "machine/bandwidth_counters.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <sstream>

#include "machine/system_files.h"
#include "memory/memory_tier.h"

namespace streambox {
namespace {

// The event that counts DRAM reads and writes (CAS commands) together on Intel's Knights Landing,
// for which the kernel names no events.
constexpr uint64_t kKnightsLandingCasCount = 0x0303;

bool is_controller(const std::string& name) {
  constexpr std::string_view kPrefix = "uncore_imc_";
  return name.starts_with(kPrefix) &&
         name.find_first_not_of("0123456789", kPrefix.size()) == std::string::npos;
}

// Returns the perf_event_attr::config values of the events that count a memory controller's reads
// and writes, or an empty list if they cannot be parsed.
std::vector<uint64_t> configs_of(const std::filesystem::path& controller) {
  if (entries_of(controller / "events").empty()) return {kKnightsLandingCasCount};
  std::vector<uint64_t> configs;
  for (const char* name : {"cas_count_read", "cas_count_write"}) {
    uint64_t event = 0;
    uint64_t mask = 0;
    if (std::sscanf(first_line(controller / "events" / name).c_str(),
                    "event=%" SCNx64 ",umask=%" SCNx64, &event, &mask) != 2) {
      return {};
    }
    configs.push_back(mask << 8 | event);
  }
  return configs;
}

}  // namespace

std::vector<BandwidthCounters::Event> BandwidthCounters::events_in(
    const std::filesystem::path& devices) {
  std::vector<Event> events;
  for (const std::filesystem::path& controller : entries_of(devices)) {
    uint32_t type = 0;
    if (!is_controller(controller.filename()) || !(std::ifstream(controller / "type") >> type)) {
      continue;
    }
    // The file lists one processor of each package. They are separated by commas or, if there are
    // just two, perhaps by a dash.
    std::istringstream cpus(first_line(controller / "cpumask"));
    for (int cpu = 0; cpus >> cpu; cpus.ignore()) {
      for (const uint64_t config : configs_of(controller)) events.push_back({type, config, cpu});
    }
  }
  return events;
}

BandwidthCounters::BandwidthCounters(const std::vector<Event>& events) {
  for (const Event& event : events) {
    perf_event_attr attributes{
        .type = event.type, .size = sizeof attributes, .config = event.config};
    const long descriptor =
        syscall(SYS_perf_event_open, &attributes, -1, event.cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (descriptor < 0) {
      close_all();
      return;
    }
    descriptors_.push_back(static_cast<int>(descriptor));
  }
}

void BandwidthCounters::close_all() {
  for (const int descriptor : descriptors_) close(descriptor);
  descriptors_.clear();
}

std::optional<uint64_t> BandwidthCounters::bytes() const {
  if (descriptors_.empty()) return std::nullopt;
  uint64_t cache_lines = 0;
  for (const int descriptor : descriptors_) {
    uint64_t count = 0;
    if (read(descriptor, &count, sizeof count) != sizeof count) return std::nullopt;
    cache_lines += count;
  }
  return cache_lines * kCacheLineBytes;
}

}  // namespace streambox
