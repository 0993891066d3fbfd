#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace streambox {

// How much the job has taken of the input of a sender that can send that input again. Snapshots
// hold this struct's bytes, so its layout must not change.
struct InputProgress {
  uint64_t records = 0;
  // A fingerprint of the first of those records, a running hash of them all, and a fingerprint of
  // the settings that they were parsed with. Each is 0 if it is not known.
  uint64_t first = 0;
  uint64_t hash = 0;
  uint64_t settings = 0;
};

// What a snapshot stores of one sender slot. Its encoding is the position of that slot's split.
struct SlotPosition {
  // The name of the sender that has the slot. It is empty if that sender gave none.
  std::string name;
  bool has_finished = false;
  // How many rows and bad records the job has taken, which the sender is told when it finishes.
  uint64_t rows = 0;
  uint64_t bad_records = 0;
  InputProgress input;

  // Throws std::invalid_argument if the bytes are cut short.
  static SlotPosition decode(std::string_view bytes);
  std::string encode() const;
};

}  // namespace streambox
