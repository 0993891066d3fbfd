#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "record/schema.h"
#include "record/timestamp.h"

namespace streambox {

// The settings of a source that senders push records to. They come from the Ingress message in
// proto/rows.proto.
struct IngressSpec {
  static constexpr uint32_t kMaxSenders = 1024;

  // How a protobuf record encodes an integer field, which the record's bytes do not show.
  enum class IntegerEncoding { kSigned, kZigZag, kUnsigned };

  // How the job is restored after a failure. kNone: it is not. kCluster: by a cluster, which does
  // not tell the source when it has a checkpoint. kCheckpoints: from the job's own checkpoints.
  enum class Recovery { kNone, kCluster, kCheckpoints };

  bool is_optional(size_t field) const {
    return schema.fields[field].nullable && std::ranges::count(optional_fields, field) > 0;
  }

  std::string address;
  Schema schema;
  // How many senders are expected. The source ends when all of them have finished.
  uint32_t senders = 1;
  // The index of the field that has the event time.
  uint32_t timestamp_field = 0;
  // If this is set, a sender's watermark also follows its latest timestamp, this many milliseconds
  // behind.
  std::optional<Timestamp> max_delay;
  // The unit of a DATETIME that text or protobuf gives as a plain count since 1970.
  std::chrono::nanoseconds epoch_unit = std::chrono::milliseconds(1);
  // How long a lost sender has to reconnect under the same name, before the job fails.
  std::chrono::milliseconds grace_period{0};
  // Whether bad records go to a dead-letter output. Otherwise a bad record fails the job.
  bool has_dead_letters = false;
  // Whether epoch_unit is a default that the user did not choose. If so, a time that looks like a
  // count of another unit is refused.
  bool epoch_unit_is_assumed = false;
  // Whether any user may connect to a TCP address on loopback. Otherwise only this process's user
  // and root may.
  bool allows_other_users = false;
  // The decimal separator of text: a point, a comma, or 0 if the pipeline names none.
  char decimal_separator = 0;
  // The indexes of the nullable fields that a text record may lack, even though it has other
  // columns or keys that are not used.
  std::vector<uint32_t> optional_fields;
  // The encodings by field index. A field that has no entry is kSigned.
  std::map<uint32_t, IntegerEncoding> protobuf_encodings;
  // Unlike the other fields, this one is derived from the whole plan, and is not in the proto.
  Recovery recovery = Recovery::kNone;
};

}  // namespace streambox
