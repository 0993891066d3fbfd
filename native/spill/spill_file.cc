#include "spill/spill_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>
#include <utility>

namespace streambox {
namespace {

constexpr std::string_view kFilePrefix = "streambox-spill-";

[[noreturn]] void throw_failure(const char* action, const std::string& path, int error) {
  throw SpillError(std::string("could not ") + action + " " + path + ": " +
                   std::generic_category().message(error) + "; see --streamboxSpillDir");
}

// Removes the file if it is a regular file of this user that no process has locked.
void remove_unless_held(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return;
  struct stat status {};
  if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
      flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
    unlink(path.c_str());
  }
  close(descriptor);
}

}  // namespace

// Another job may take the new file for abandoned, and remove it before it is locked. The open file
// then still works, without a name.
SpillFile::SpillFile(const std::string& directory)
    : path_(directory + "/" + std::string(kFilePrefix) + "XXXXXX") {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) throw_failure("make the directory", directory, error.value());
  descriptor_ = mkostemp(path_.data(), O_CLOEXEC);
  if (descriptor_ < 0) throw_failure("make a file in", directory, errno);
  flock(descriptor_, LOCK_EX);
}

SpillFile::~SpillFile() {
  remove_name();
  close(descriptor_);
}

void SpillFile::remove_name() noexcept {
  if (!path_.empty()) unlink(std::exchange(path_, {}).c_str());
}

void SpillFile::remove_abandoned(const std::string& directory) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    // mkostemp() ends each name with six random characters.
    if (name.starts_with(kFilePrefix) && name.size() == kFilePrefix.size() + 6) {
      remove_unless_held(entry->path());
    }
  }
}

void SpillFile::write(uint64_t offset, std::string_view bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = pwrite(descriptor_, bytes.data() + done, bytes.size() - done,
                                 static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) throw_failure("write to", path_, errno);
    done += std::max<ssize_t>(count, 0);
  }
}

void SpillFile::read(uint64_t offset, std::span<char> bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = pread(descriptor_, bytes.data() + done, bytes.size() - done,
                                static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) throw_failure("read", path_, errno);
    if (count == 0) {
      throw SpillError("the spill file " + path_ + " is corrupt: it has been cut short");
    }
    done += std::max<ssize_t>(count, 0);
  }
}

void SpillFile::read_ahead(uint64_t offset, size_t size) const {
  posix_fadvise(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(size),
                POSIX_FADV_WILLNEED);
}

// A failure is ignored, since it only means that the disk space is kept for longer.
void SpillFile::truncate() const noexcept { std::ignore = ftruncate(descriptor_, 0); }

}  // namespace streambox
