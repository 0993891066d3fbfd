#pragma once

#include <gmock/gmock.h>

#include "ingress/testing/transcript.h"

// Matchers, specs and byte strings that the parsers' tests share.

namespace streambox::ingress {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using Lines = std::vector<std::string>;

// These two match a line of a Transcript: a dead letter, and an error that fails the whole stream.
inline auto IsBad(const std::string& location, const std::string& cause) {
  return testing::AllOf(StartsWith("! " + location + ": "), HasSubstr(cause));
}

inline auto IsFatal(const std::string& cause) {
  return testing::AllOf(StartsWith("!! "), HasSubstr(cause));
}

inline IngressSpec purchases() {
  return spec_of({{"event_time", FieldType::kDateTime},
                  {"user", FieldType::kString},
                  {"price", FieldType::kDouble}});
}

// A spec whose schema has a timestamp called t, and a field called v.
inline IngressSpec one_value(FieldType type, bool nullable = false) {
  return spec_of({{"t", FieldType::kDateTime}, {"v", type, nullable}});
}

// Encodes each value in eight bytes, as a packed row does.
inline std::string words(std::initializer_list<int64_t> values) {
  std::string bytes;
  for (const int64_t value : values) put_number(bytes, value);
  return bytes;
}

// Returns the bytes with their varint length before them.
inline std::string sized(std::string_view bytes) {
  std::string out;
  put_varint_sized(out, bytes);
  return out;
}

}  // namespace streambox::ingress
