#pragma once

#include "ingress/testing/expectations.h"
#include "ingress/testing/reader.h"
#include "streambox/sender.h"

namespace streambox::ingress {

// A job that reads one sender to its end, on a thread of its own.
class TestJob {
 public:
  explicit TestJob(IngressSpec spec, const std::string& transport = "shm")
      : reader_(with_fresh_address(std::move(spec), transport)),
        address_(reader_.ingress->address()),
        failure_(std::async(std::launch::async, [this] { return read_to_end(); })) {}

  Sender connect(Sender::Format format = Sender::Format::kBinary) const {
    return {address_, {.format = format}};
  }

  // These three wait for the job to end. The failure is empty if the sender finished. The result
  // has a line of text for each record.
  const std::string& failure() const { return failure_.get(); }
  const Transcript& result() const {
    EXPECT_EQ(failure(), "");
    return reader_.sink;
  }
  // Returns each watermark, with the number of records that came before it.
  const std::vector<std::pair<Timestamp, size_t>>& watermarks() const {
    failure_.wait();
    return watermarks_;
  }

 private:
  static IngressSpec with_fresh_address(IngressSpec spec, const std::string& transport) {
    spec.address = fresh_address(transport);
    return spec;
  }

  std::string read_to_end() {
    try {
      for (Timestamp last = kMinTimestamp; last != kMaxTimestamp;) {
        last = reader_.read_until(/*sender_slot=*/0,
                                  [last](Timestamp watermark) { return watermark != last; });
        watermarks_.emplace_back(last, reader_.sink.lines.size());
      }
      return "";
    } catch (const std::runtime_error& error) {
      return error.what();
    }
  }

  Reader reader_;
  const std::string address_;
  std::vector<std::pair<Timestamp, size_t>> watermarks_;
  const std::shared_future<std::string> failure_;
};

}  // namespace streambox::ingress
