#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace streambox {

// Sends records to a Beam job that reads with StreamIO. It needs C++17.
//
//   streambox::Sender sender("shm://clicks");
//   sender.append({std::chrono::system_clock::now(), "ann", 3});
//   sender.finish();
//
// Records are gathered in a buffer of the transport, which is sent when it is full or on flush().
// Calls wait for as long as the job is behind. A sender is for one thread at a time. Destroying a
// sender that has not finished looks to the job like a crash.
class __attribute__((visibility("default"))) Sender {
 public:
  // Thrown when the job could not be reached, refused this sender, failed or went away. The message
  // says which, and the sender cannot be used again. A call that is wrong in itself throws
  // std::logic_error instead.
  class Error : public std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  enum class Format { kBinary, kDelimited, kDelimitedWithoutHeader, kJsonLines, kProtobuf };

  struct Options {
    Format format = Format::kBinary;
    // The name is shown in the job's errors and dead letters. A sender needs one to come back after
    // a crash.
    std::string name;
    // How long to wait for the job to listen, and then for its answer.
    std::chrono::milliseconds patience = std::chrono::seconds(30);
  };

  enum class Type {
    kByte,
    kInt16,
    kInt32,
    kInt64,
    kBoolean,
    kDateTime,
    kFloat,
    kDouble,
    kString,
    kBytes,
  };

  struct Field {
    std::string name;
    Type type;
    bool nullable;
  };

  using Time = std::chrono::system_clock::time_point;

  // An integer is also accepted for a float or a double, and for a time as milliseconds since 1970.
  using Value = std::variant<std::nullopt_t, bool, int64_t, double, Time, std::string_view>;

  struct Space {
    char* data;
    size_t size;
  };

  // What the job has taken under this sender's name.
  struct Receipt {
    uint64_t rows;
    uint64_t dead_letters;
  };

  // The address is shm://NAME, tcp://HOST:PORT or rdma://HOST:PORT.
  explicit Sender(const std::string& address);
  Sender(const std::string& address, const Options& options);
  Sender(Sender&&) noexcept;
  Sender& operator=(Sender&&) noexcept;
  ~Sender();

  // The job's schema.
  const std::vector<Field>& fields() const;
  size_t timestamp_field() const;

  // How many records the job has taken under this sender's name. A sender that has come back
  // resumes after that many.
  uint64_t records_taken() const;

  // Adds a row, with a value for each field, in the binary format. If a value is of the wrong type,
  // it throws std::invalid_argument and adds nothing. The job, not the sender, checks ranges and
  // UTF-8.
  void append(std::initializer_list<Value> row) { append(row.begin(), row.size()); }
  void append(const Value* values, size_t count);

  // Adds bytes in this sender's format. A record may be divided between calls anywhere.
  void write(std::string_view bytes);

  // Adds bytes as write() does, but with no copy: fill the front of the space, and commit that much
  // before any other call. The space is never empty. As long as binary rows of one width are
  // committed whole, the space is aligned to 8 bytes and holds a whole number of rows.
  Space reserve();
  void commit(size_t bytes);

  // Promises that no later record is before this time, and flushes. A watermark that is earlier
  // than a previous one is ignored.
  void watermark(int64_t millis_since_1970);
  void watermark(Time time);

  void flush();

  // Ends the stream, and waits until the job has taken all of it. If the job takes checkpoints, it
  // waits until one of them has it all.
  Receipt finish();

  // These two are internal. They are for streambox-send, which makes its own connections.
  class Connection;
  explicit Sender(std::unique_ptr<Connection> connection);

 private:
  Connection& connection() const;

  std::unique_ptr<Connection> connection_;
};

}  // namespace streambox
