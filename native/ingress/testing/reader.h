#pragma once

#include <unistd.h>

#include <future>

#include "ingress/ingress.h"
#include "ingress/testing/transcript.h"

namespace streambox::ingress {

// An address that no other test has, for "shm" or "tcp".
inline std::string fresh_address(const std::string& transport) {
  static int count = 0;
  if (transport == "tcp") return "tcp://127.0.0.1:0";
  return "shm://ingress-test-" + std::to_string(getpid()) + "-" + std::to_string(++count);
}

// Reads an ingress, the source that senders push records to, as a job does: the reader sleeps on
// watch() whenever it has caught up.
class Reader {
 public:
  // `restored` has the positions to restore to the first sender slots.
  explicit Reader(const IngressSpec& spec, const std::vector<SlotPosition>& restored = {})
      : ingress(open_ingress(spec)), sink(spec) {
    for (uint32_t sender_slot = 0; sender_slot < restored.size(); ++sender_slot) {
      ingress->restore(sender_slot, restored[sender_slot].encode());
    }
    ingress->start();
  }

  SlotPosition snapshot_position(uint32_t sender_slot) const {
    const std::optional<std::string> position = ingress->snapshot_position(sender_slot);
    return position ? SlotPosition::decode(*position) : SlotPosition();
  }

  // Reads a sender slot until `is_done` holds for its watermark, and returns that watermark.
  Timestamp read_until(uint32_t sender_slot, const std::function<bool(Timestamp)>& is_done) {
    for (;;) {
      const Source::ReadResult progress = ingress->read(sender_slot, size_t{1} << 16, sink);
      if (is_done(progress.watermark)) return progress.watermark;
      if (!progress.caught_up) continue;
      const auto readable = std::make_shared<std::promise<void>>();
      ingress->watch(sender_slot, [readable] { readable->set_value(); });
      if (readable->get_future().wait_for(std::chrono::seconds(30)) ==
          std::future_status::timeout) {
        throw std::logic_error("the source did not call back");
      }
    }
  }

  // Reads until the sink has `lines` records in all, counting dead letters. Returns the watermark.
  Timestamp read_lines(uint32_t sender_slot, size_t lines) {
    return read_until(sender_slot, [&](Timestamp) { return sink.lines.size() >= lines; });
  }

  // Returns why the job failed, or an empty string if the sender finished.
  std::string read_to_end(uint32_t sender_slot = 0) {
    try {
      read_until(sender_slot, [](Timestamp watermark) { return watermark == kMaxTimestamp; });
      return "";
    } catch (const std::runtime_error& failure) {
      return failure.what();
    }
  }

  std::unique_ptr<Ingress> ingress;
  Transcript sink;
};

}  // namespace streambox::ingress
