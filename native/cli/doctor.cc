#include "cli/doctor.h"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "machine/this_machine.h"

namespace streambox {
namespace {

constexpr size_t kMebibyte = size_t{1} << 20;
constexpr size_t kGibibyte = size_t{1} << 30;

class Report {
 public:
  // A topic is named only on its first line.
  void found(const std::string& topic, const std::string& fact) {
    facts_ << std::left << std::setw(17) << (topic == last_topic_ ? "" : topic) << fact << "\n";
    last_topic_ = topic;
  }
  void advise_if(bool is_needed, const std::string& change) {
    if (is_needed) advice_ += "- " + change + "\n";
  }

  std::string text() const {
    return facts_.str() +
           (advice_.empty() ? "\nNothing to change.\n" : "\nWhat to change:\n" + advice_);
  }

 private:
  std::ostringstream facts_;
  std::string last_topic_;
  std::string advice_;
};

std::string size_text(std::optional<size_t> bytes) {
  if (!bytes) return "unlimited";
  if (*bytes >= 10 * kGibibyte) return std::to_string(*bytes / kGibibyte) + " GiB";
  if (*bytes >= kMebibyte) return std::to_string(*bytes / kMebibyte) + " MiB";
  return std::to_string(*bytes >> 10) + " KiB";
}

std::string count_text(std::optional<size_t> count) {
  return count ? std::to_string(*count) : "unlimited";
}

void report_kernels(const Findings& findings, Report& report) {
  report.found("Instruction set", findings.instruction_set);
  report.advise_if(
      findings.instruction_set != findings.widest_instruction_set,
      "Unset STREAMBOX_ISA: this processor runs " + findings.widest_instruction_set + ".");
}

void report_bandwidth(const Findings& findings, Report& report) {
  const std::optional<double> peak = findings.memory.dram_bytes_per_second;
  const auto gigabytes =
      static_cast<int>(peak.value_or(SurveyedNodes::kAssumedDramBytesPerSecond) / 1e9);
  report.found("DRAM bandwidth", std::string(findings.counters == Findings::Counters::kReadable
                                                 ? "from the memory controllers"
                                                 : "counted in software") +
                                     ", against a peak of " + std::to_string(gigabytes) + " GB/s" +
                                     (peak ? "" : " (assumed)"));
  report.advise_if(findings.counters == Findings::Counters::kForbidden,
                   "Let the engine read the memory controllers: sysctl "
                   "kernel.perf_event_paranoid=0, or grant CAP_PERFMON.");
}

void report_tiers(const Findings& findings, Report& report) {
  const MemorySurvey& memory = findings.memory;
  if (memory.nodes.empty()) {
    report.found("Memory", "taken to be one node of DRAM");
    report.advise_if(
        true,
        "Install hwloc 2 (libhwloc15). Without it the engine finds no NUMA nodes and no HBM.");
    return;
  }
  for (const MemorySurvey::Node& node : memory.nodes) {
    report.found("Memory", "node " + std::to_string(node.id) + ": " + size_text(node.bytes) +
                               " of DRAM, " + std::to_string(node.cpus.size()) + " processors" +
                               (node.hbm ? ", near " + size_text(node.hbm->bytes) +
                                               " of HBM on node " + std::to_string(node.hbm->id)
                                         : ""));
  }
  if (memory.has_sub_numa_clusters) {
    report.found("Memory", "packages are in sub-NUMA clusters (SNC)");
  }
  const bool has_hbm =
      std::ranges::any_of(memory.nodes, [](const auto& node) { return node.hbm.has_value(); });
  if (has_hbm) {
    report.found("HBM", std::string(memory.has_hbm_cache ? "hybrid" : "flat") + " mode, " +
                            size_text(findings.free_hbm_bytes) + " free");
  } else {
    report.found("HBM", memory.has_hbm_cache ? "cache mode" : "none");
  }
  report.found("HBM", memory.has_memkind ? "looked for with hwloc and memkind"
                                         : "looked for with hwloc; memkind is not installed");
  report.advise_if(
      memory.has_hbm_cache,
      "Set HBM to flat mode in the firmware, so that the engine decides what is in it.");
  report.advise_if(has_hbm && !findings.can_place_in_hbm,
                   "A trial page did not get into HBM. Free some, or in a container allow mbind "
                   "with CAP_SYS_NICE.");
  if (has_hbm) report_bandwidth(findings, report);
}

void report_dax(const Findings& findings, Report& report) {
  for (const Findings::DaxDevice& device : findings.dax_devices) {
    if (device.bytes == 0) continue;
    report.found("DAX devices", device.name + ": " + size_text(device.bytes) +
                                    " of special-purpose memory, such as HBM");
    report.advise_if(true,
                     "Make it a NUMA node that the engine can use: daxctl reconfigure-device "
                     "--mode=system-ram " +
                         device.name);
  }
}

void report_huge_pages(const Findings& findings, Report& report) {
  report.found("Huge pages", findings.huge_pages.empty()
                                 ? "not in this kernel"
                                 : "transparent, set to " + findings.huge_pages);
  report.advise_if(findings.huge_pages == "never",
                   "Allow huge pages: echo madvise > /sys/kernel/mm/transparent_hugepage/enabled");
}

void report_rdma(const Findings& findings, Report& report) {
  if (findings.rdma_ports.empty()) report.found("RDMA devices", "none");
  for (const Findings::RdmaPort& port : findings.rdma_ports) {
    report.found("RDMA devices", port.name + ": " + port.link_layer + ", " + port.rate +
                                     (port.is_active ? ", active" : ", down"));
  }
  report.advise_if(
      !findings.rdma_ports.empty() && findings.locked_memory_bytes.value_or(kGibibyte) < kGibibyte,
      "RDMA pins its buffers, so raise the limit on locked memory: ulimit -l unlimited");
}

void report_limits(const Findings& findings, Report& report) {
  report.found("Limits", "container memory " + size_text(findings.container_memory_bytes));
  report.found("Limits", "locked memory " + size_text(findings.locked_memory_bytes));
  report.found("Limits", "file size " + size_text(findings.file_bytes));
  report.found("Limits", "open files " + count_text(findings.open_files));
  report.found("Limits", "mappings " + count_text(findings.mappings));
  report.advise_if(findings.file_bytes.has_value(),
                   "A job spills to one file, so lift the limit on its size: ulimit -f unlimited");
  const std::string directory = kDefaultSpillDirectory;
  report.found("Spilling", size_text(findings.free_spill_bytes) + " free in " + directory);
  report.advise_if(
      findings.spills_to_memory || findings.free_spill_bytes < kGibibyte,
      directory + (findings.spills_to_memory ? " is in memory" : " is nearly full") +
          ". Give --streamboxSpillDir, or a worker's --spill-dir, a directory on a local disk.");
}

}  // namespace

std::string diagnose(const Findings& findings) {
  Report report;
  for (const auto section :
       {report_kernels, report_tiers, report_dax, report_huge_pages, report_rdma, report_limits}) {
    section(findings, report);
  }
  return report.text();
}

}  // namespace streambox
