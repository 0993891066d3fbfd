#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "ingress/ingress_spec.h"
#include "log/job_log.h"

namespace streambox {

// Well-formed packed rows, borrowed for the length of a call. Their timestamps are within Beam's
// bounds, and before the end of the global window.
struct PackedRows {
  // Few enough to stay in the first cache between passes.
  static constexpr size_t kMaxRows = 256;

  // Aligned to 8 bytes.
  std::string_view bytes;
  size_t count = 0;
  // Where each row starts, and then where the last one ends. Empty if the schema has row_bytes().
  std::span<const uint32_t> starts;
};

// The packed row that a host gets for a bad record.
std::string dead_letter(std::string_view record, std::string_view reason, std::string_view sender);

class RecordSink {
 public:
  virtual ~RecordSink() = default;

  virtual void on_rows(const PackedRows& rows) = 0;
  // Only if the spec has dead letters. `reason` and `sender` are valid UTF-8.
  virtual void on_bad_record(std::string_view record, std::string_view reason,
                             std::string_view sender) = 0;
};

// How much a job has of the input of a sender that replays.
struct InputProgress {
  uint64_t records = 0;
  // A fingerprint of the first of those records, a running hash of them all, and a fingerprint of
  // the settings that they were read with. Each is 0 if it is not known.
  uint64_t first = 0;
  uint64_t hash = 0;
  uint64_t settings = 0;
};

// Listens at an address, gives each sender a sender slot, and turns what it sends into packed rows.
// Each sender slot is for one thread at a time; different sender slots may be used at once.
class Ingress {
 public:
  struct Progress {
    // Holds for what follows the rows just given. kMaxTimestamp once the sender has finished.
    Timestamp watermark = kMinTimestamp;
    // Nothing more has arrived for now.
    bool caught_up = false;
  };

  // What a snapshot has of a sender slot.
  struct Standing {
    std::string name;
    bool has_finished = false;
    uint64_t rows = 0;
    uint64_t bad_records = 0;
    InputProgress input;
  };

  // Throws std::invalid_argument for a bad spec, and TransportError if it cannot listen. If it
  // `is_held`, senders wait until admit_senders().
  static std::unique_ptr<Ingress> open(
      const IngressSpec& spec, bool is_held = false,
      LogSink log = [](LogLevel, const std::string&) {});

  // No callback of watch() is running, or will run, once this has returned.
  virtual ~Ingress() = default;

  // With the port that was chosen, if 0 was asked for.
  virtual std::string address() const = 0;

  // For a snapshot, between reads of that sender slot.
  virtual Standing snapshot_state(uint32_t sender_slot) = 0;
  // What was last frozen is now in a checkpoint, so senders may be told. From any thread.
  virtual void note_checkpoint() = 0;
  // The job is being drained, so no later job will know what this one took. When it ends, senders
  // are told how much that was, and do not connect again. From any thread.
  virtual void note_drain() = 0;
  // Both only while it is held.
  virtual void restore(uint32_t sender_slot, const Standing& standing) = 0;
  virtual void admit_senders() = 0;

  // Gives what has arrived, up to about `max_bytes` of it, and stops after a watermark. Never
  // waits for a sender. Throws std::runtime_error, naming the sender and the cause, if the job
  // cannot go on.
  virtual Progress read(uint32_t sender_slot, size_t max_bytes, RecordSink& sink) = 0;

  // Calls `on_news` once, when read() has more to give or to throw. That may be at once, on this
  // thread. It takes no lock that `on_news` is called under.
  virtual void watch(uint32_t sender_slot, std::function<void()> on_news) = 0;
};

}  // namespace streambox
