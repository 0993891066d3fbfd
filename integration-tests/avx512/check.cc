// Checks the AVX-512 kernels that sort and merge KPAs. It runs in the Bochs emulator, with no
// operating system and no C library: boot.S calls kmain().

#include <algorithm>
#include <cstdint>

#include "kpa/kernels/kernels.h"
#include "record/resident_key.h"

// The compiler may emit calls of these functions, and there is no C library to supply them.
extern "C" void* memmove(void* to, const void* from, size_t size) {
  auto* out = static_cast<volatile char*>(to);
  const auto* in = static_cast<const char*>(from);
  for (size_t done = 0; done < size; ++done) {
    const size_t i = to < from ? done : size - 1 - done;
    out[i] = in[i];
  }
  return to;
}

extern "C" void* memcpy(void* to, const void* from, size_t size) { return memmove(to, from, size); }

namespace streambox::kpa_internal {
namespace {

constexpr size_t kMaxEntries = 300;
constexpr int kTrials = 300;

// An entry's row says which of `inputs` it is.
Row rows[kMaxEntries];
KeyPointer inputs[kMaxEntries];
KeyPointer outputs[kMaxEntries];
uint64_t draws = 0;

void print(const char* text) {
  constexpr uint16_t kConsolePort = 0xe9;
  for (; *text != 0; ++text) asm volatile("outb %0, %1" : : "a"(*text), "Nd"(kConsolePort));
}

// Returns a pseudo-random number, by hashing a counter.
uint64_t draw() { return scramble(++draws); }

// Trials take turns among three kinds of keys: any 64 bits, a few values on both sides of the sign
// bit, and the two largest values.
void draw_inputs(size_t count, int trial) {
  for (size_t i = 0; i < count; ++i) {
    const uint64_t choices[] = {draw(), draw() & 0x8000000000000003, ~(draw() & 1)};
    inputs[i].key = choices[trial % 3];
  }
}

void point_inputs_at_rows(size_t count) {
  for (size_t i = 0; i < count; ++i) inputs[i].row = &rows[i];
}

bool outputs_are_sorted_inputs(size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const size_t source = outputs[i].row - rows;
    if (source >= count || inputs[source].row == nullptr || inputs[source].key != outputs[i].key) {
      return false;
    }
    // Marks the input as seen, so that an output that repeats it is caught.
    inputs[source].row = nullptr;
  }
  return std::ranges::is_sorted(outputs, outputs + count, {}, &KeyPointer::key);
}

bool sorts(int trial) {
  const size_t count = kAvx512Kernels.block_size;
  draw_inputs(count, trial);
  point_inputs_at_rows(count);
  kAvx512Kernels.sort_block(inputs, outputs);
  return outputs_are_sorted_inputs(count);
}

bool merges(int trial) {
  const size_t count = draw() % kMaxEntries;
  KeyPointer* const middle = inputs + draw() % (count + 1);
  draw_inputs(count, trial);
  std::ranges::sort(inputs, middle, {}, &KeyPointer::key);
  std::ranges::sort(middle, inputs + count, {}, &KeyPointer::key);
  point_inputs_at_rows(count);
  kAvx512Kernels.merge(inputs, middle, middle, inputs + count, outputs);
  return outputs_are_sorted_inputs(count);
}

}  // namespace

extern "C" void kmain() {
  for (int trial = 0; trial < kTrials; ++trial) {
    if (!sorts(trial)) return print("sort_block is wrong\n");
    if (!merges(trial)) return print("merge is wrong\n");
  }
  print("The kernels are right\n");
}

}  // namespace streambox::kpa_internal
