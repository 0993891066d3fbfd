#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "operators/aggregates.h"
#include "record/byte_io.h"
#include "record/number_order.h"

// Aggregates whose state is a number of words that only the plan knows. Each can add a row's value
// or a partial result to a state. They are immutable, and their constructors and add() throw
// std::invalid_argument.

namespace streambox {

// Several aggregates of one key. A value has a word for each, but for a mean, which has a sum and a
// count; a result has a word for each.
class Columns {
 public:
  static constexpr size_t kMaxColumns = 64;

  explicit Columns(std::vector<Aggregate> columns) : columns_(std::move(columns)) {
    if (columns_.empty() || columns_.size() > kMaxColumns) {
      throw std::invalid_argument("a grouping has too many aggregates, or none");
    }
    words_ = columns_.size() + std::ranges::count(columns_, Aggregate::kMean);
  }

  size_t words() const { return words_; }

  void clear(uint64_t* state) const {
    for_each_column([&]<typename Fn>(Fn, size_t at) { store(state + at, Fn::kIdentity); });
  }

  void add(uint64_t* state, std::string_view value) const {
    if (value.size() != words_ * sizeof(uint64_t)) {
      throw std::invalid_argument("a value does not have a number for each aggregate");
    }
    for_each_column([&]<typename Fn>(Fn, size_t at) {
      store(state + at, Fn::merge(load<Fn>(state + at), load<Fn>(&value[at * sizeof(uint64_t)])));
    });
  }

  std::string_view partial(const uint64_t* state) const {
    return {reinterpret_cast<const char*>(state), words_ * sizeof(uint64_t)};
  }

  void put_result(const uint64_t* state, std::string& out) const {
    for_each_column(
        [&]<typename Fn>(Fn, size_t at) { put_number(out, Fn::result(load<Fn>(state + at))); });
  }

 private:
  template <typename Fn>
  static typename Fn::State load(const void* from) {
    typename Fn::State state;
    std::memcpy(&state, from, sizeof state);
    return state;
  }

  template <typename State>
  static void store(uint64_t* to, const State& state) {
    std::memcpy(to, &state, sizeof state);
  }

  // With the column's first word.
  template <typename OnColumn>
  void for_each_column(OnColumn on_column) const {
    size_t at = 0;
    for (const Aggregate column : columns_) {
      with_aggregate(column, [&]<typename Fn>(Fn fn) {
        on_column(fn, at);
        at += column == Aggregate::kMean ? 2 : 1;
      });
    }
  }

  std::vector<Aggregate> columns_;
  size_t words_;
};

// The greatest or least few numbers. A value is any number of them; a result is a 32-bit count and
// then the numbers, best first.
class TopNumbers {
 public:
  static constexpr size_t kMaxKept = 1024;

  TopNumbers(size_t count, bool smallest, bool are_real)
      : count_(count), flip_(smallest ? UINT64_MAX : 0), are_real_(are_real) {
    if (count < 1 || count > kMaxKept) throw std::invalid_argument("a top's size is out of range");
  }

  // How many it has, and then those, best first.
  size_t words() const { return 1 + count_; }

  static void clear(uint64_t* state) { state[0] = 0; }

  void add(uint64_t* state, std::string_view value) const {
    uint64_t* const kept = state + 1;
    for (ByteReader in(value); !in.at_end();) {
      const auto number = in.number<uint64_t>();
      if (state[0] < count_) {
        ++state[0];
      } else if (rank(number) <= rank(kept[count_ - 1])) {
        continue;
      }
      insert(number, kept, kept + state[0] - 1);
    }
  }

  static std::string_view partial(const uint64_t* state) {
    return {reinterpret_cast<const char*>(state + 1), state[0] * sizeof(uint64_t)};
  }

  static void put_result(const uint64_t* state, std::string& out) {
    put_number(out, static_cast<uint32_t>(state[0]));
    out += partial(state);
  }

 private:
  static constexpr ptrdiff_t kMaxScanned = 32;

  uint64_t rank(uint64_t number) const { return order_key(number, are_real_) ^ flip_; }

  // Overwrites `*last`. A scan mispredicts one branch, where a heap or a search does several.
  void insert(uint64_t number, uint64_t* first, uint64_t* last) const {
    const auto is_as_good = [&, own = rank(number)](uint64_t other) { return rank(other) >= own; };
    if (last - first > kMaxScanned) {
      uint64_t* const place = std::partition_point(first, last, is_as_good);
      std::copy_backward(place, last, last + 1);
      *place = number;
      return;
    }
    for (; last != first && !is_as_good(last[-1]); --last) *last = last[-1];
    *last = number;
  }

  size_t count_;
  uint64_t flip_;
  bool are_real_;
};

}  // namespace streambox
