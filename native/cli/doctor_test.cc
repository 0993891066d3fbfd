// `streambox doctor` reports what the engine finds on a machine, and which settings should be
// changed. diagnose() returns that report.

#include "cli/doctor.h"

#include <gmock/gmock.h>

#include "testing/scratch_directory.h"

namespace streambox {
namespace {

using testing::HasSubstr;

// A machine for which the doctor has no advice. It is an Intel Knights Landing with memkind
// installed, whose NUMA node 0 has 96 GiB of DRAM and two processors, and whose node 1 is 16 GiB of
// HBM.
SystemInfo healthy_knights_landing() {
  return {.instruction_set = "avx512",
          .widest_instruction_set = "avx512",
          .memory = {{{0, size_t{96} << 30, {0, 1}, {{1, size_t{16} << 30}}}}, true},
          .free_hbm_bytes = size_t{15} << 30,
          .can_place_in_hbm = true,
          .counters = SystemInfo::Counters::kReadable,
          .huge_pages = "madvise",
          .rdma_ports = {{"mlx4_0:1", "InfiniBand", "40 Gb/sec (4X QDR)", true}},
          .open_files = 1024,
          .mappings = 65530,
          .free_spill_bytes = size_t{100} << 30};
}

TEST(Doctor, PrintsWhatItFound) {
  EXPECT_EQ(diagnose(healthy_knights_landing()), R"(Instruction set  avx512
Memory           node 0: 96 GiB of DRAM, 2 processors, near 16 GiB of HBM on node 1
HBM              flat mode, 15 GiB free
                 looked for with hwloc and memkind
DRAM bandwidth   from the memory controllers, against a peak of 80 GB/s (assumed)
Huge pages       transparent, set to madvise
RDMA devices     mlx4_0:1: InfiniBand, 40 Gb/sec (4X QDR), active
Limits           container memory unlimited
                 locked memory unlimited
                 file size unlimited
                 open files 1024
                 mappings 65530
Spilling         100 GiB free in /tmp

Nothing to change.
)");
}

TEST(Doctor, EachFaultGetsItsOwnAdvice) {
  const std::pair<void (*)(SystemInfo&), const char*> cases[] = {
      {[](SystemInfo& info) { info.instruction_set = "scalar"; }, "Unset STREAMBOX_ISA"},
      {[](SystemInfo& info) { info.memory = {}; }, "Install hwloc"},
      {[](SystemInfo& info) { info.memory.has_hbm_cache = true; }, "flat mode in the firmware"},
      {[](SystemInfo& info) { info.can_place_in_hbm = false; }, "CAP_SYS_NICE"},
      {[](SystemInfo& info) { info.counters = SystemInfo::Counters::kForbidden; }, "CAP_PERFMON"},
      {[](SystemInfo& info) {
         info.dax_devices = {{"dax0.0", 1 << 30}};
       },
       "system-ram dax0.0"},
      {[](SystemInfo& info) { info.huge_pages = "never"; }, "echo madvise"},
      {[](SystemInfo& info) { info.locked_memory_bytes = 8 << 20; }, "ulimit -l"},
      {[](SystemInfo& info) { info.file_bytes = 1 << 30; }, "ulimit -f"},
      {[](SystemInfo& info) { info.spills_to_memory = true; }, "/tmp is in memory"},
      {[](SystemInfo& info) { info.free_spill_bytes = 1; }, "/tmp is nearly full"}};
  for (const auto& [spoil, wanted] : cases) {
    SystemInfo info = healthy_knights_landing();
    spoil(info);
    const std::string report = diagnose(info);
    const std::string advice = report.substr(report.find("What to change:\n"));
    EXPECT_THAT(advice, HasSubstr(wanted));
    // The two lines are the heading and one piece of advice.
    EXPECT_EQ(std::ranges::count(advice, '\n'), 2) << advice;
  }
}

// Of the three direct-access (DAX) devices, dax1.0 is already a NUMA node, as its kmem driver
// shows, and dax2.0 is persistent memory.
TEST(Doctor, FindsSpecialPurposeMemoryThatIsNotYetANode) {
  const ScratchDirectory root;
  const std::filesystem::path sys = root.path + "/sys";
  std::filesystem::create_directories(sys / "bus/dax/devices");
  for (const std::filesystem::path device :
       {"platform/hmem.0/dax0.0", "platform/hmem.1/dax1.0", "ndbus0/region0/dax2.0"}) {
    root.write("sys/devices" / device / "size", "17179869184\n");
    std::filesystem::create_symlink(sys / "devices" / device,
                                    sys / "bus/dax/devices" / device.filename());
  }
  std::filesystem::create_symlink("../drivers/kmem", sys / "bus/dax/devices/dax1.0/driver");
  SystemInfo info;
  info.read_system_files(root.path);
  EXPECT_THAT(info.dax_devices,
              testing::ElementsAre(testing::FieldsAre("dax0.0", size_t{16} << 30)));
}

TEST(Doctor, ReadsTheSystemsFiles) {
  const ScratchDirectory root;
  root.write("sys/kernel/mm/transparent_hugepage/enabled", "always madvise [never]\n");
  root.write("sys/fs/cgroup/memory.max", "max\n");
  root.write("proc/sys/vm/max_map_count", "262144\n");
  root.write("sys/class/infiniband/rxe0/ports/1/state", "1: DOWN\n");
  root.write("sys/class/infiniband/rxe0/ports/1/link_layer", "Ethernet\n");
  root.write("sys/class/infiniband/rxe0/ports/1/rate", "2.5 Gb/sec (1X SDR)\n");
  SystemInfo info;
  info.read_system_files(root.path);
  EXPECT_THAT(diagnose(info),
              testing::AllOf(HasSubstr("set to never"), HasSubstr("container memory unlimited"),
                             HasSubstr("mappings 262144"),
                             HasSubstr("rxe0:1: Ethernet, 2.5 Gb/sec (1X SDR), down")));
}

TEST(Doctor, FindsTheTightestControlGroup) {
  const ScratchDirectory root;
  SystemInfo info;
  root.write("proc/self/cgroup", "0::/slurm/job\n");
  root.write("sys/fs/cgroup/slurm/memory.max", "4096\n");
  root.write("sys/fs/cgroup/slurm/job/memory.max", "max\n");
  info.read_system_files(root.path);
  EXPECT_EQ(info.container_memory_bytes, 4096);

  // The rest of the test uses cgroup version 1, which shows the lack of a limit as a huge number.
  root.write("proc/self/cgroup", "5:cpu:/slurm\n4:memory:/job\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  info.read_system_files(root.path);
  EXPECT_EQ(info.container_memory_bytes, std::nullopt);
  root.write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "8192\n");
  info.read_system_files(root.path);
  EXPECT_EQ(info.container_memory_bytes, 8192);
}

}  // namespace
}  // namespace streambox
