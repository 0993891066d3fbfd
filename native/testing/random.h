#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

namespace streambox {

// SplitMix64. Unlike the standard distributions, it replays a seed alike with every library.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t next() {
    uint64_t word = state_ += 0x9e3779b97f4a7c15;
    word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
    word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
    return word ^ (word >> 31);
  }

  size_t below(size_t bound) { return next() % bound; }
  // Both ends are included.
  int64_t between(int64_t min, int64_t max) {
    return min + static_cast<int64_t>(below(max - min + 1));
  }
  bool one_in(size_t chances) { return below(chances) == 0; }

  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  template <typename T>
  const T& pick(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

 private:
  uint64_t state_;
};

}  // namespace streambox
