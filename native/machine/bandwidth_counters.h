#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace streambox {

// The memory controllers' counts of the cache lines that all processes move to and from DRAM. Owns
// their descriptors. Thread-safe.
class BandwidthCounters {
 public:
  static constexpr const char* kDevices = "/sys/bus/event_source/devices";

  // One hardware counter, described as perf_event_open() takes it.
  struct Event {
    uint32_t type;
    uint64_t config;
    int cpu;

    bool operator==(const Event&) const = default;
  };

  // Returns the counters of every memory controller that the kernel lists under `devices`, if any.
  static std::vector<Event> events_in(const std::filesystem::path& devices);

  // Opens the counters. If any cannot be opened, none is used.
  explicit BandwidthCounters(const std::vector<Event>& events);
  BandwidthCounters(const BandwidthCounters&) = delete;
  BandwidthCounters& operator=(const BandwidthCounters&) = delete;
  ~BandwidthCounters() { close_all(); }

  // The bytes moved since construction. Returns nothing if the counters cannot be read.
  std::optional<uint64_t> bytes() const;

 private:
  void close_all();

  std::vector<int> descriptors_;
};

}  // namespace streambox
