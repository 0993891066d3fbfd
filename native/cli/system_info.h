#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "machine/memory_survey.h"

namespace streambox {

// The facts about a machine that `streambox doctor` reports, as plain values. A limit that has no
// value is unlimited.
struct SystemInfo {
  // Whether the memory controllers' bandwidth counters exist, and this user may read them.
  enum class Counters { kAbsent, kForbidden, kReadable };

  struct RdmaPort {
    std::string name;
    std::string link_layer;
    std::string rate;
    bool is_active;
  };

  // Memory that the firmware has set aside for special purposes, as it does HBM. Linux then makes
  // it a device and not a NUMA node.
  struct DaxDevice {
    std::string name;
    size_t bytes;
  };

  // The SIMD instruction set that the engine uses, and the widest that it could use on this
  // processor.
  std::string instruction_set;
  std::string widest_instruction_set;

  MemorySurvey memory;
  size_t free_hbm_bytes = 0;
  // Whether a trial allocation was placed in HBM.
  bool can_place_in_hbm = false;
  std::vector<DaxDevice> dax_devices;
  Counters counters = Counters::kAbsent;
  // The kernel's setting for transparent huge pages: always, madvise or never. It is empty if the
  // kernel lacks them.
  std::string huge_pages;

  std::vector<RdmaPort> rdma_ports;

  // These five are limits: on the memory of the process's cgroup, on locked memory, on the size of
  // a file, on the number of open files, and on the number of memory mappings.
  std::optional<size_t> container_memory_bytes;
  std::optional<size_t> locked_memory_bytes;
  std::optional<size_t> file_bytes;
  std::optional<size_t> open_files;
  std::optional<size_t> mappings;

  // These two describe the file system of the default spill directory.
  size_t free_spill_bytes = 0;
  bool spills_to_memory = false;

  // Throws std::invalid_argument if the environment variable STREAMBOX_ISA has a bad value.
  static SystemInfo of_this_machine();

  // Fills in the fields that come from /sys and /proc, which are read under `root`.
  void read_system_files(const std::filesystem::path& root);
};

inline constexpr const char* kDefaultSpillDirectory = "/tmp";

}  // namespace streambox
