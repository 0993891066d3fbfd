#include "sender/generate.h"

#include <random>

#include "sender/pack_row.h"
#include "sender/rate_limiter.h"

namespace streambox::send {
namespace {

// Makes rows for the job's schema. The keys are the values that each integer or string field may
// take, and --keys gives their number.
class RandomRows {
 public:
  RandomRows(const GeneratorSpec& generator, const Sender& sender)
      : fields_(sender.fields()),
        timestamp_field_(sender.timestamp_field()),
        key_count_(generator.keys),
        random_(generator.seed),
        texts_(fields_.size()) {}

  // The row is valid until the next call.
  const std::vector<Sender::Value>& next(Timestamp time) {
    row_.clear();
    for (size_t field = 0; field < fields_.size(); ++field) row_.push_back(draw(field, time));
    return row_;
  }

 private:
  Sender::Value draw(size_t field, Timestamp time) {
    using Type = Sender::Type;
    if (fields_[field].nullable && random_below(10) == 0) return std::nullopt;
    switch (field == timestamp_field_ ? Type::kDateTime : fields_[field].type) {
      case Type::kDateTime:
        return time;
      case Type::kBoolean:
        return random_below(2) == 1;
      case Type::kByte:
        return key_up_to(INT8_MAX);
      case Type::kInt16:
        return key_up_to(INT16_MAX);
      case Type::kInt32:
        return key_up_to(INT32_MAX);
      case Type::kInt64:
        return random_below(key_count_);
      case Type::kFloat:
      case Type::kDouble:
        return static_cast<double>(random_below(100'000)) / 100;
      case Type::kString:
      case Type::kBytes:
        break;
    }
    return texts_[field].assign("key-").append(std::to_string(random_below(key_count_)));
  }

  int64_t key_up_to(int64_t max_key) { return random_below(std::min(key_count_, max_key + 1)); }

  // This avoids the standard distributions, whose values differ from one C++ library to the next.
  int64_t random_below(int64_t limit) {
    return static_cast<int64_t>(__uint128_t{random_()} * limit >> 64);
  }

  const std::vector<Sender::Field>& fields_;
  const size_t timestamp_field_;
  const int64_t key_count_;
  std::mt19937_64 random_;
  std::vector<std::string> texts_;
  std::vector<Sender::Value> row_;
};

}  // namespace

// Sends random rows, at `rate` rows a second if there is a rate. The first `unthrottled` rows,
// which the job already has, are sent at full speed.
void generate(const GeneratorSpec& generator, std::optional<double> rate, Sender& sender,
              uint64_t unthrottled) {
  constexpr Timestamp kWatermarkIntervalMillis = 100;
  // Without a rate, a second of event time holds a million rows.
  const double rows_a_second = rate.value_or(1e6);
  const Timestamp start = generator.start.value_or(millis_of(std::chrono::system_clock::now()));
  RandomRows rows(generator, sender);
  RateLimiter limiter(sender, rows_a_second, unthrottled);
  Timestamp next_watermark = kMinTimestamp;
  for (int64_t index = 0; index < generator.rows; ++index) {
    if (rate) limiter.acquire();
    const Timestamp time =
        start + static_cast<Timestamp>(static_cast<double>(index) * 1000 / rows_a_second);
    if (time >= next_watermark) {
      sender.watermark(time);
      // Watermarks fall on round times, because that is where windows end.
      next_watermark = time - time % kWatermarkIntervalMillis + kWatermarkIntervalMillis;
    }
    const std::vector<Sender::Value>& row = rows.next(time);
    sender.append(row.data(), row.size());
  }
}

}  // namespace streambox::send
