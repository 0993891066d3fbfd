#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace streambox {

// A new, empty directory, which is removed when this object is destroyed.
class ScratchDirectory {
 public:
  ScratchDirectory() {
    if (mkdtemp(path.data()) == nullptr) throw std::runtime_error("could not make " + path);
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::vector<std::filesystem::path> files() const {
    return {std::filesystem::directory_iterator(path), std::filesystem::directory_iterator()};
  }

  // Makes the file's directories too.
  void write(const std::string& name, const std::string& text) const {
    const std::filesystem::path file = std::filesystem::path(path) / name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << text;
  }

  std::string path = std::filesystem::temp_directory_path() / "streambox-test-XXXXXX";
};

}  // namespace streambox
