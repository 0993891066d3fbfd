#include "ingress/fixed_width_parser.h"

#include <array>

#include "ingress/field_rules.h"

namespace streambox::ingress {
namespace {

int64_t word_at(const char* address) {
  int64_t word;
  std::memcpy(&word, address, sizeof word);
  return word;
}

// The greatest rank in a column. For timestamps that is both the check and the latest time.
uint64_t highest_rank(const WordRule& rule, const char* column, size_t stride, size_t count) {
  // The rows were last written by another core or a network card, so this pass is what fetches
  // them.
  constexpr uintptr_t kPrefetchBytes = 2048;
  // Independent maxima, so that no comparison waits for the one before it.
  constexpr size_t kLanes = 4;
  std::array<uint64_t, kLanes> highest{};
  size_t row = 0;
  for (; row + kLanes <= count; row += kLanes) {
#pragma GCC unroll 4
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const char* const word = column + (row + lane) * stride;
      __builtin_prefetch(std::bit_cast<void*>(std::bit_cast<uintptr_t>(word) + kPrefetchBytes));
      highest[lane] = std::max(highest[lane], rule.rank(word_at(word)));
    }
  }
  for (; row < count; ++row) {
    highest[0] = std::max(highest[0], rule.rank(word_at(column + row * stride)));
  }
  return std::ranges::max(highest);
}

class FixedWidthParser final : public Parser {
 public:
  FixedWidthParser(const IngressSpec& spec, std::string sender)
      : Parser(spec, std::move(sender)),
        row_bytes_(fields().size() * sizeof(int64_t)),
        rules_(word_rules(spec)) {
    for (size_t field = 0; field < rules_.size(); ++field) {
      if (field != spec.timestamp_field && !rules_[field].allows_all()) narrow_.push_back(field);
    }
  }

  void feed(std::string_view bytes, RecordSink& sink) override {
    if (!partial_.empty()) {
      const std::string_view rest_of_row = bytes.substr(0, row_bytes_ - partial_.size());
      partial_ += rest_of_row;
      bytes.remove_prefix(rest_of_row.size());
      if (partial_.size() < row_bytes_) return;
      take(aligned(partial_), sink);
    }
    while (bytes.size() >= row_bytes_) {
      const size_t count = std::min(bytes.size() / row_bytes_, PackedRows::kMaxRows);
      take(aligned(bytes.substr(0, count * row_bytes_)), sink);
      bytes.remove_prefix(count * row_bytes_);
    }
    partial_ = bytes;
  }

  void finish(RecordSink& sink) override {
    if (partial_.empty()) return;
    refuse_row(partial_,
               "the stream ends after " + std::to_string(partial_.size()) + " of its " +
                   std::to_string(row_bytes_) + " bytes",
               sink);
  }

  std::optional<ResumePoint> resume_point() const override { return ResumePoint{partial_.size()}; }

 private:
  std::string_view aligned(std::string_view rows) {
    if (std::bit_cast<uintptr_t>(rows.data()) % alignof(int64_t) == 0) return rows;
    return copied(rows);
  }

  std::string_view copied(std::string_view rows) {
    copy_.resize(rows.size() / sizeof(int64_t));
    std::memmove(copy_.data(), rows.data(), rows.size());
    return {reinterpret_cast<const char*>(copy_.data()), rows.size()};
  }

  void take(std::string_view rows, RecordSink& sink) {
    if (!give_if_sound(rows, sink)) sift(copied(rows), sink);
  }

  bool give_if_sound(std::string_view rows, RecordSink& sink) {
    const size_t count = rows.size() / row_bytes_;
    if (count == 0) return true;
    const WordRule& times = rules_[spec().timestamp_field];
    const uint64_t latest =
        highest_rank(times, column(rows, spec().timestamp_field), row_bytes_, count);
    if (latest > times.span()) return false;
    for (const size_t field : narrow_) {
      if (!is_sound(rules_[field], column(rows, field), count)) return false;
    }
    give({.bytes = rows, .count = count}, times.word_of_rank(latest), sink);
    return true;
  }

  bool is_sound(const WordRule& rule, const char* words, size_t count) const {
    if (!rule.field().is_real()) return highest_rank(rule, words, row_bytes_, count) <= rule.span();
    bool sound = true;
    for (size_t row = 0; row < count; ++row) {
      sound &= rule.allows(word_at(words + row * row_bytes_));
    }
    return sound;
  }

  // Gives the runs of good rows, and the bad ones between them.
  void sift(std::string_view rows, RecordSink& sink) {
    size_t run = 0;
    for (size_t start = 0; start < rows.size(); start += row_bytes_) {
      const std::string_view row = rows.substr(start, row_bytes_);
      try {
        for (size_t field = 0; field < rules_.size(); ++field) {
          rules_[field].check(word_at(column(row, field)));
        }
      } catch (const BadRecord& bad) {
        give_if_sound(rows.substr(run, start - run), sink);
        refuse_row(row, bad.what(), sink);
        run = start + row_bytes_;
      }
    }
    give_if_sound(rows.substr(run), sink);
  }

  void refuse_row(std::string_view row, const std::string& problem, RecordSink& sink) {
    const uint64_t number = tally().rows + tally().bad_records + 1;
    give_bad(row, "record " + std::to_string(number) + ": " + problem, sink);
  }

  static const char* column(std::string_view rows, size_t field) {
    return rows.data() + field * sizeof(int64_t);
  }

  const size_t row_bytes_;
  const std::vector<WordRule> rules_;
  // The fields besides the timestamp that do not allow every word.
  std::vector<size_t> narrow_;
  std::string partial_;
  std::vector<int64_t> copy_;
};

}  // namespace

std::unique_ptr<Parser> make_fixed_width_parser(const IngressSpec& spec, std::string sender) {
  return std::make_unique<FixedWidthParser>(spec, std::move(sender));
}

}  // namespace streambox::ingress
