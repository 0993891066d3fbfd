#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

// Helpers for reading /sys and /proc, where any file may be missing.

namespace streambox {

inline std::string first_line(const std::filesystem::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return line;
}

inline std::optional<size_t> number_in_file(const std::filesystem::path& file) {
  size_t number = 0;
  return std::ifstream(file) >> number ? std::optional(number) : std::nullopt;
}

// Returns the directory's entries, sorted by path.
inline std::vector<std::filesystem::path> entries_of(const std::filesystem::path& directory) {
  std::vector<std::filesystem::path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  std::sort(entries.begin(), entries.end());
  return entries;
}

}  // namespace streambox
