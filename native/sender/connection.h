#pragma once

#include "ingress/protocol.h"
#include "streambox/sender.h"
#include "transport/channel.h"

namespace streambox {

// The sender's half of ingress/protocol.h. Its methods are as in Sender.
class __attribute__((visibility("hidden"))) Sender::Connection {
 public:
  Connection(const std::string& address, const Options& options);

  const ingress::Welcome& welcome() const { return welcome_; }
  const std::vector<Field>& fields() const { return fields_; }

  void append(std::span<const Value> row);
  void write(std::string_view bytes);
  std::span<char> reserve();
  void commit(size_t bytes);
  void watermark(Timestamp time);
  void flush();
  Receipt finish();

 private:
  // Runs something that uses the channel, and turns a failure into an Error with the job's reason.
  template <typename Action>
  auto talk(Action action);

  void send(ingress::MessageKind kind, std::string_view body);
  // Waits for the job's next message, and returns its body.
  std::string receive(ingress::MessageKind expected);
  // Throws if the job has spoken out of turn, which it does only to say why it is stopping.
  void heed_job();
  [[noreturn]] void fail(const std::string& reason);

  const std::string address_;
  const Format format_;
  // Null once the stream has finished or failed.
  std::unique_ptr<Channel> channel_;
  std::string failure_;
  ingress::Welcome welcome_;
  std::vector<Field> fields_;
  // How many bytes of records go in a slot.
  size_t capacity_ = 0;
  // What is left of the slot that is being filled, if there is one.
  std::span<char> space_;
  std::string packed_row_;
};

}  // namespace streambox
