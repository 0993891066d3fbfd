#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "machine/memory_survey.h"

namespace streambox {

// What `streambox doctor` looks at, as plain values. An empty limit is none.
struct Findings {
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

  std::string instruction_set;
  std::string widest_instruction_set;

  MemorySurvey memory;
  size_t free_hbm_bytes = 0;
  // Whether a trial allocation got there.
  bool can_place_in_hbm = false;
  std::vector<DaxDevice> dax_devices;
  Counters counters = Counters::kAbsent;
  // The kernel's setting: always, madvise or never. Empty if it has none.
  std::string huge_pages;

  std::vector<RdmaPort> rdma_ports;

  std::optional<size_t> container_memory_bytes;
  std::optional<size_t> locked_memory_bytes;
  std::optional<size_t> file_bytes;
  std::optional<size_t> open_files;
  std::optional<size_t> mappings;

  // Of the default spill directory.
  size_t free_spill_bytes = 0;
  bool spills_to_memory = false;

  // Throws std::invalid_argument if STREAMBOX_ISA is wrong.
  static Findings of_this_machine();

  // Fills in those that come from the sys and proc under `root`.
  void read_system_files(const std::filesystem::path& root);
};

inline constexpr const char* kDefaultSpillDirectory = "/tmp";

}  // namespace streambox
