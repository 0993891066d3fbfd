#pragma once

#include <string>

#include "ingress/format.h"
#include "record/schema.h"
#include "record/timestamp.h"

// What a sender and a job say to each other over a Channel:
//
//   sender   Hello           (Data | Watermark)...   Finish
//   job            Welcome                                   Receipt
//
// A sender that can replay its input says so in its Hello, and gets Terms before the Welcome. It
// may send a Mark, which the job answers with an Acknowledgement. A job that takes checkpoints
// holds back that answer, and the Receipt, until a checkpoint has all that came before. If it may
// be restarted, and is not being drained, it ends with an Interruption instead of a Failure that is
// not this sender's fault.
//
// At any point the job may say Failure instead, which is its last word. A message is its kind, in 8
// bytes so that rows stay aligned, and then its body. Each of a sender's messages fits in one slot.
// What decodes a body throws std::invalid_argument if it is malformed.

namespace streambox::ingress {

// Failure, and the version at the front of Hello, must stay the same in every version.
inline constexpr uint32_t kProtocolVersion = 1;
// Of a Hello that has a Replay.
inline constexpr uint32_t kReplayProtocolVersion = 2;

enum class MessageKind : uint64_t {
  // "SBXHELLO", so that another kind of client is told from a sender at once.
  kHello = 0x4f4c4c4548584253,
  kWelcome = 1,
  // The next bytes of the stream.
  kData,
  // A Timestamp.
  kWatermark,
  kFinish,
  kReceipt,
  // The reason, as text.
  kFailure,
  kTerms,
  kMark,
  kAcknowledgement,
  // The reason, as text.
  kInterruption,
};

// The job never waits for a sender, so all that it says must fit in a channel that is not read.
inline constexpr size_t kMaxReplyBytes = size_t{32} << 10;

struct Message {
  MessageKind kind;
  std::string_view body;

  static Message decode(std::string_view bytes);
  std::string encode() const;
};

// How a sender replays its input, of which the job is to drop the records that it already has.
struct Replay {
  // How many records of the input come before those that it now sends.
  uint64_t first_record = 0;
  // Otherwise it is a pipe, which may go on from where another of the same name left off.
  bool is_file = false;
  // The user gave no name, and the sender made one up.
  bool has_default_name = false;
  // This process has been connected before.
  bool is_reconnecting = false;
  // The job's running hash of the records before `first_record`, from an Acknowledgement.
  uint64_t hash = 0;
  // The user's word for how many of the input's records this job or an earlier one has had.
  std::optional<uint64_t> skip;
};

struct Hello {
  static constexpr size_t kMaxNameBytes = 200;

  Format format = Format::kBinary;
  // May be empty.
  std::string name;
  std::optional<Replay> replay;

  static Hello decode(std::string_view body);
  std::string encode() const;
};

struct Terms {
  // Of the input that the job last had in this sender's sender slot.
  uint64_t records_taken = 0;
  // The job may restart, or has a grace period.
  bool may_reconnect = false;

  static Terms decode(std::string_view body);
  std::string encode() const;
};

// Where a sender could begin a replay, as of its Mark.
struct Acknowledgement {
  // Otherwise the Mark fell where no replay can begin, and the other fields mean nothing.
  bool can_resume = false;
  // Of the input. They end `unparsed_bytes` before the Mark.
  uint64_t records = 0;
  uint64_t unparsed_bytes = 0;
  // The running hash of those records.
  uint64_t hash = 0;
  // What must be sent first, such as the header of delimited text.
  std::string preamble;

  static Acknowledgement decode(std::string_view body);
  std::string encode() const;
};

struct Welcome {
  Schema schema;
  uint32_t timestamp_field = 0;
  // By earlier connections under the same name.
  uint64_t records_taken = 0;

  static Welcome decode(std::string_view body);
  std::string encode() const;
};

struct Receipt {
  uint64_t rows = 0;
  uint64_t bad_records = 0;

  static Receipt decode(std::string_view body);
  std::string encode() const;
};

std::string encode_failure(std::string_view reason, MessageKind kind = MessageKind::kFailure);

}  // namespace streambox::ingress
