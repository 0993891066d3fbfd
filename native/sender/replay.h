#pragma once

#include "streambox/sender.h"

namespace streambox::send {

// A file or standard input, opened before the job is troubled. Throws std::system_error.
class Input {
 public:
  // Standard input if `path` is empty.
  explicit Input(const std::string& path);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input();

  // Waits for some bytes. 0 at the end.
  size_t read(char* into, size_t most);

 private:
  const std::string name_;
  const int descriptor_;
};

// Writes all of the input, and holds nothing back while it waits for more. The rate counts a line
// of text as a record.
void replay(Input& input, Sender::Format format, std::optional<double> rate, Sender& sender);

}  // namespace streambox::send
