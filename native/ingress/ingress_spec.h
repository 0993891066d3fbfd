#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "record/schema.h"
#include "record/timestamp.h"

namespace streambox {

// proto/rows.proto says what the fields mean.
struct IngressSpec {
  static constexpr uint32_t kMaxSenders = 1024;

  enum class IntegerEncoding { kSigned, kZigZag, kUnsigned };

  // Who restores the job after a failure: nobody, a cluster that does not say when it has a
  // checkpoint, or the job itself.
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
  // A point, a comma, or 0 if the pipeline names none.
  char decimal_separator = 0;
  std::vector<uint32_t> optional_fields;
  std::map<uint32_t, IntegerEncoding> protobuf_encodings;
  // This one comes from the plan as a whole.
  Recovery recovery = Recovery::kNone;
};

}  // namespace streambox
