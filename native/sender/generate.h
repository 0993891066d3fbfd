#pragma once

#include "record/timestamp.h"
#include "streambox/sender.h"

namespace streambox::send {

// The values of --generate, --keys, --seed and --start.
struct GeneratorSpec {
  int64_t rows = 0;
  // How many distinct values each integer or string field takes.
  int64_t keys = 1000;
  int64_t seed = 1;
  // The first row's timestamp. The default is the current time.
  std::optional<Timestamp> start;
};

// Appends rows for whatever schema the job has, in order of time, with a watermark for every 100 ms
// of event time. With a `rate`, that many rows are sent a second, and their timestamps advance to
// match. Without one, sending is not throttled, and a second of event time holds a million rows.
// The first `unthrottled` rows are never throttled.
void generate(const GeneratorSpec& generator, std::optional<double> rate, Sender& sender,
              uint64_t unthrottled = 0);

}  // namespace streambox::send
