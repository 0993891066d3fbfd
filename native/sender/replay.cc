#include "sender/replay.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

#include "record/schema.h"
#include "sender/pacer.h"

namespace streambox::send {
namespace {

[[noreturn]] void cannot_read(const std::string& name, int error) {
  throw std::system_error(error, std::generic_category(), "cannot read " + name);
}

int open_for_reading(const std::string& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    cannot_read(path, EISDIR);
  }
  const int descriptor =
      path.empty() ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) cannot_read(path, errno);
  return descriptor;
}

// Finds where records end, only to pace them. Judging them is left to the job.
class RecordEnds {
 public:
  RecordEnds(Sender::Format format, const Sender& sender) : format_(format) {
    for (const Sender::Field& field : sender.fields()) {
      fields_.push_back({field.name, static_cast<FieldType>(field.type), field.nullable});
    }
  }

  // The length of the record at the front, or 0 if it is not all there.
  size_t first(std::string_view bytes) const {
    if (format_ != Sender::Format::kBinary && format_ != Sender::Format::kProtobuf) {
      const size_t line_break = bytes.find_first_of("\r\n");
      if (line_break == std::string_view::npos) return 0;
      return std::min(bytes.find_first_not_of("\r\n", line_break), bytes.size());
    }
    ByteReader in(bytes);
    try {
      if (format_ == Sender::Format::kProtobuf) {
        in.short_sized();
      } else {
        for (const Field& field : fields_) field.read(in);
      }
    } catch (const std::invalid_argument&) {
      return 0;
    }
    return in.since(bytes).size();
  }

 private:
  const Sender::Format format_;
  std::vector<Field> fields_;
};

void replay_at_once(Input& input, Sender& sender) {
  for (;;) {
    const Sender::Space space = sender.reserve();
    const size_t size = input.read(space.data, space.size);
    if (size == 0) return;
    sender.commit(size);
    sender.flush();
  }
}

void replay_at_rate(Input& input, const RecordEnds& ends, Pacer pacer, Sender& sender) {
  // Over any record that the job takes. What fills it with no end in sight goes as it is.
  std::vector<char> buffer(size_t{2} << 20);
  std::string_view rest;
  while (const size_t size = input.read(&buffer[rest.size()], buffer.size() - rest.size())) {
    rest = {buffer.data(), rest.size() + size};
    for (;;) {
      size_t length = ends.first(rest);
      if (length == 0 && rest.size() == buffer.size()) length = rest.size();
      if (length == 0) break;
      pacer.await_turn();
      sender.write(rest.substr(0, length));
      rest.remove_prefix(length);
    }
    sender.flush();
    std::memmove(buffer.data(), rest.data(), rest.size());
  }
  if (!rest.empty()) pacer.await_turn();
  sender.write({buffer.data(), rest.size()});
}

}  // namespace

Input::Input(const std::string& path)
    : name_(path.empty() ? "standard input" : path), descriptor_(open_for_reading(path)) {}

Input::~Input() { ::close(descriptor_); }

size_t Input::read(char* into, size_t most) {
  for (;;) {
    const ssize_t size = ::read(descriptor_, into, most);
    if (size >= 0) return size;
    if (errno != EINTR) cannot_read(name_, errno);
  }
}

void replay(Input& input, Sender::Format format, std::optional<double> rate, Sender& sender) {
  if (!rate) return replay_at_once(input, sender);
  replay_at_rate(input, RecordEnds(format, sender), Pacer(sender, *rate), sender);
}

}  // namespace streambox::send
