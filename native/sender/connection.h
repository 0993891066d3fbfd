#pragma once

#include <utility>

#include "ingress/protocol.h"
#include "streambox/sender.h"
#include "transport/channel.h"

namespace streambox {

// Thrown when the job or the connection to it has gone, and may come back. Only a sender that
// replays its input, which means that it can send that input again, gets this kind of error.
class Interrupted : public Sender::Error {
 public:
  explicit Interrupted(const std::string& message) : Error(message) {}
};

// The sender's side of one connection to a job. It performs the handshake, puts records in the
// channel's fixed-size buffers (slots), and reads the job's replies. It implements the public
// Sender's methods of the same names. Not thread-safe.
class __attribute__((visibility("hidden"))) Sender::Connection {
 public:
  Connection(const std::string& address, const Options& options,
             const std::optional<ingress::Replay>& replay = std::nullopt);

  // The job's answer to the handshake, which has its schema.
  const ingress::Welcome& welcome() const { return welcome_; }
  const std::vector<Field>& fields() const { return fields_; }

  void append(std::span<const Value> row);
  void write(std::string_view bytes);
  // reserve() returns the free part of the current slot, and commit() adds the first `bytes` of it
  // to the stream. A slot is sent when it is full, or by flush().
  std::span<char> reserve();
  void commit(size_t bytes);
  void watermark(Timestamp time);
  void flush();
  // Ends the stream, and waits for the job's receipt, which has the counts of what it took.
  Receipt finish();

  // The remaining public methods are for a sender that replays its input.

  // The terms say how many records of the input the job already has, and whether to reconnect.
  const ingress::Terms& terms() const { return terms_; }
  // Whether the job answered the Hello with a receipt, because an earlier connection had finished.
  // If so, only finish() may be called.
  bool has_receipt() const { return receipt_.has_value(); }
  // Asks the job to acknowledge what has been sent so far, once that is durable. Only one request
  // may be outstanding.
  void mark() { send(ingress::MessageKind::kMark, ""); }
  std::optional<ingress::Acknowledgement> take_acknowledgement() {
    return std::exchange(acknowledgement_, std::nullopt);
  }

 private:
  // Runs an action that uses the channel. If the channel fails, this throws an Error that gives the
  // job's reason, where the job sent one.
  template <typename Action>
  auto with_channel(Action action);

  void send(ingress::MessageKind kind, std::string_view body);
  void handshake(const ingress::Hello& hello, std::chrono::milliseconds patience);
  // Waits for the job's next message, and returns its body if it is of the expected kind. Otherwise
  // it stores an acknowledgement or a receipt, and throws for any other kind.
  std::optional<std::string> receive(std::optional<ingress::MessageKind> expected = std::nullopt);
  // Handles the messages that the job has already sent, without waiting for more.
  void drain_replies();
  [[noreturn]] void fail(const std::string& reason);
  // Throws Interrupted if the sender may connect again, and is otherwise the same as fail().
  [[noreturn]] void interrupt(const std::string& reason);
  void drop_channel(const std::string& reason);

  const std::string address_;
  const Format format_;
  // The channel is null once the stream has finished or failed.
  std::unique_ptr<Channel> channel_;
  std::string failure_;
  ingress::Welcome welcome_;
  ingress::Terms terms_;
  std::optional<ingress::Acknowledgement> acknowledgement_;
  std::optional<ingress::Receipt> receipt_;
  std::vector<Field> fields_;
  // How many bytes of records go in one slot of the channel.
  size_t capacity_ = 0;
  // The unused part of the channel slot that is being filled. It is empty if no slot is reserved.
  std::span<char> space_;
  std::string packed_row_;
};

}  // namespace streambox
