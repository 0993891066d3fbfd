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
// At any point the job may say Failure instead, which is its last word. A message is its kind, in 8
// bytes so that rows stay aligned, and then its body. Each of a sender's messages fits in one slot.
// What decodes a body throws std::invalid_argument if it is malformed.

namespace streambox::ingress {

// Failure, and the version at the front of Hello, must stay the same in every version.
inline constexpr uint32_t kProtocolVersion = 1;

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
};

// The job never waits for a sender, so all that it says must fit in a channel that is not read.
inline constexpr size_t kMostReplyBytes = size_t{32} << 10;

struct Message {
  MessageKind kind;
  std::string_view body;

  static Message decode(std::string_view bytes);
  std::string encode() const;
};

struct Hello {
  static constexpr size_t kMostNameBytes = 200;

  Format format = Format::kBinary;
  // May be empty.
  std::string name;

  static Hello decode(std::string_view body);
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

std::string encode_failure(std::string_view reason);

}  // namespace streambox::ingress
