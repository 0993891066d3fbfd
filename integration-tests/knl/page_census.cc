// Usage: page-census PID
// Finds a running job's KPAs by their contents, and asks the kernel which NUMA nodes hold the
// memory pages of those KPAs and of their records. Prints the counts of KPA pages on NUMA nodes 0
// and 1, and then the counts of record pages.

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cinttypes>
#include <cstdio>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include "kpa/kpa.h"
#include "record/resident_key.h"

namespace streambox {
namespace {

using Pages = std::vector<uintptr_t>;

template <typename Value>
bool peek(pid_t process, uintptr_t address, Value& value) {
  const iovec here{&value, sizeof value};
  const iovec there{reinterpret_cast<void*>(address), sizeof value};
  return process_vm_readv(process, &here, 1, &there, 1, 0) == sizeof value;
}

// Returns the NUMA node of each page, which is negative for a page that has not been touched.
std::vector<int> nodes_of(pid_t process, const Pages& pages) {
  std::vector<int> nodes(pages.size());
  if (syscall(SYS_move_pages, process, pages.size(), pages.data(), nullptr, nodes.data(), 0) != 0) {
    std::perror("move_pages");
    std::exit(1);
  }
  return nodes;
}

Pages writable_pages(pid_t process) {
  Pages pages;
  std::ifstream maps("/proc/" + std::to_string(process) + "/maps");
  for (std::string line; std::getline(maps, line);) {
    uintptr_t start = 0;
    uintptr_t end = 0;
    if (line.find(" rw-p ") == std::string::npos ||
        std::sscanf(line.c_str(), "%" SCNxPTR "-%" SCNxPTR, &start, &end) != 2) {
      continue;
    }
    for (; start < end; start += kSmallPageBytes) pages.push_back(start);
  }
  return pages;
}

// A page belongs to a KPA if its first and last entries each point to a row and hold that row's
// resident key, which scramble() computes. Returns the page of the first entry's row, or 0 if this
// page is not part of a KPA.
uintptr_t record_page_of(pid_t process, uintptr_t page) {
  uintptr_t row_address = 0;
  for (const size_t offset : {kSmallPageBytes - sizeof(KeyPointer), size_t{0}}) {
    KeyPointer entry{};
    Row row{};
    if (!peek(process, page + offset, entry) || entry.key == 0) return 0;
    row_address = reinterpret_cast<uintptr_t>(entry.row);
    if (!peek(process, row_address, row) || scramble(row.key_word) != entry.key) return 0;
  }
  return row_address / kSmallPageBytes * kSmallPageBytes;
}

void take_census(pid_t process) {
  const Pages pages = writable_pages(process);
  const std::vector<int> nodes = nodes_of(process, pages);
  std::array<size_t, 2> kpa_page_counts{};
  std::set<uintptr_t> record_pages;
  for (size_t i = 0; i < pages.size(); ++i) {
    if (const uintptr_t record_page = nodes[i] < 0 ? 0 : record_page_of(process, pages[i])) {
      ++kpa_page_counts.at(nodes[i]);
      record_pages.insert(record_page);
    }
  }
  std::array<size_t, 2> record_page_counts{};
  for (const int node : nodes_of(process, {record_pages.begin(), record_pages.end()})) {
    ++record_page_counts.at(node);
  }
  std::printf("%zu %zu %zu %zu\n", kpa_page_counts[0], kpa_page_counts[1], record_page_counts[0],
              record_page_counts[1]);
}

}  // namespace
}  // namespace streambox

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  streambox::take_census(std::stoi(argv[1]));
}
