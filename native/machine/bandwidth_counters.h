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

  // As perf_event_open() takes it.
  struct Event {
    uint32_t type;
    uint64_t config;
    int cpu;

    bool operator==(const Event&) const = default;
  };

  // Empty if the kernel lists no controllers there.
  static std::vector<Event> events_in(const std::filesystem::path& devices);

  // It counts with all of them or with none.
  explicit BandwidthCounters(const std::vector<Event>& events);
  BandwidthCounters(const BandwidthCounters&) = delete;
  BandwidthCounters& operator=(const BandwidthCounters&) = delete;
  ~BandwidthCounters() { close_all(); }

  // Since it was made. Empty if they cannot be read.
  std::optional<uint64_t> bytes() const;

 private:
  void close_all();

  std::vector<int> descriptors_;
};

}  // namespace streambox
