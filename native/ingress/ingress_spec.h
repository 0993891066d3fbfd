#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "record/schema.h"
#include "record/timestamp.h"

namespace streambox {

// The settings of a source that senders push records to. The Ingress message in proto/rows.proto
// documents the fields.
struct IngressSpec {
  static constexpr uint32_t kMaxSenders = 1024;

  enum class IntegerEncoding { kSigned, kZigZag, kUnsigned };

  // How the job is restored after a failure. kNone: it is not. kCluster: by a cluster, which does
  // not tell the source when it has a checkpoint. kCheckpoints: from the job's own checkpoints.
  enum class Recovery { kNone, kCluster, kCheckpoints };

  bool is_optional(size_t field) const {
    return schema.fields[field].nullable && std::ranges::count(optional_fields, field) > 0;
  }

  std::string address;
  Schema schema;
  uint32_t senders = 1;
  uint32_t timestamp_field = 0;
  std::optional<Timestamp> max_delay;
  std::chrono::nanoseconds epoch_unit = std::chrono::milliseconds(1);
  std::chrono::milliseconds grace_period{0};
  bool has_dead_letters = false;
  bool epoch_unit_is_assumed = false;
  bool allows_other_users = false;
  // The decimal separator of text: a point, a comma, or 0 if the pipeline names none.
  char decimal_separator = 0;
  std::vector<uint32_t> optional_fields;
  std::map<uint32_t, IntegerEncoding> protobuf_encodings;
  // Unlike the other fields, this one is derived from the whole plan, and is not in the proto.
  Recovery recovery = Recovery::kNone;
};

}  // namespace streambox
