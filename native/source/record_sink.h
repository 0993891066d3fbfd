#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace streambox {

// A batch of well-formed packed rows, borrowed for the length of a call. Their timestamps are
// within Beam's bounds, and before the end of the global window.
struct PackedRows {
  // A batch is kept small so that it stays in the L1 cache between the passes made over it.
  static constexpr size_t kMaxRows = 256;

  // The rows, end to end. The first byte is aligned to 8 bytes.
  std::string_view bytes;
  size_t count = 0;
  // The offset at which each row starts, and then the offset at which the last one ends. It is
  // empty if all rows of the schema have the same size, which Schema::row_bytes() gives.
  std::span<const uint32_t> starts;
};

// Receives what a Source reads, on the thread that called Source::read().
class RecordSink {
 public:
  virtual ~RecordSink() = default;

  virtual void on_rows(const PackedRows& rows) = 0;

  // Receives a record that could not be made into a row. It is called only if the pipeline asked
  // for dead letters; otherwise such a record makes the read throw. `origin` tells the user where
  // the record came from. `reason` and `origin` are valid UTF-8.
  virtual void on_bad_record(std::string_view record, std::string_view reason,
                             std::string_view origin) = 0;
};

// Encodes a bad record as the packed row that the pipeline's dead-letter output receives.
std::string dead_letter(std::string_view record, std::string_view reason, std::string_view origin);

}  // namespace streambox
