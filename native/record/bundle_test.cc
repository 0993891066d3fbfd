#include "record/bundle.h"

#include <gmock/gmock.h>

#include <functional>
#include <numeric>

#include "record/bundle_writer.h"
#include "testing/elements.h"
#include "testing/random.h"

namespace streambox {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// The golden bundle has the two rows of golden_elements(), each in a span of its own. A row's first
// word, `head`, is timestamp << 8 | key size << 4 | value size, where a size of 15 means that the
// field is in the arena. The word of such a field is length << 32 | distance from the row.
constexpr size_t kGoldenSlabBytes = 192;

// These bytes begin at the start of the slab. The last two lines are the two SpanRecords. Each has
// its first row, its window's kind, start and maximum timestamp, and then the offset and length of
// the window's bytes and of the pane's.
constexpr std::string_view kGoldenFront =
    "02000000 02000000"                                   // rows, spans
    "12e8030000000000 6b00000000000000 7677000000000000"  // time 1000, both fields inline
    "fffeffffffffffff 9300000009000000 890000000a000000"  // time -2, both in the arena
    "00000000 01000000 e803000000000000 cf07000000000000 c0000000 00000000 bf000000 01000000"
    "01000000 02000000 0000000000000000 fbffffffffffffff bd000000 02000000 bc000000 01000000";
// These bytes end at the end of the slab. They are the second row's value and key, its pane and
// window, and the first row's pane.
constexpr std::string_view kGoldenArena =
    "long value"
    "long key!"
    "\x0f"
    "cw"
    "\x07";

std::vector<Element> golden_elements() {
  return {{1000, "k", "vw", Window::interval(1000, 2000), "\x07"},
          {-2, "long key!", "long value", Window::custom("cw", -5), "\x0f"}};
}

std::string golden_front() {
  std::string hex(kGoldenFront);
  std::erase(hex, ' ');
  return from_hex(hex);
}

class BundleTest : public testing::Test {
 protected:
  struct Layout {
    BundleHeader header;
    Row rows[2];
    SpanRecord spans[2];
  };

  void TearDown() override { EXPECT_EQ(allocator.used_bytes(), 0); }

  Bundle read_golden(const std::function<void(Layout&)>& damage) {
    Slab slab = allocator.allocate(kGoldenSlabBytes);
    const std::string front = golden_front();
    std::memcpy(slab.data(), front.data(), front.size());
    std::memcpy(slab.data() + slab.size() - kGoldenArena.size(), kGoldenArena.data(),
                kGoldenArena.size());
    damage(*reinterpret_cast<Layout*>(slab.data()));
    return Bundle(std::move(slab));
  }

  void expect_fault(const char* fault, const std::function<void(Layout&)>& damage) {
    EXPECT_THAT([&] { read_golden(damage); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(fault)));
  }

  SlabAllocator allocator{dram_tier(), 16 << 20};
};

TEST_F(BundleTest, WritesTheGoldenBytes) {
  const BundleRef bundle = pack(allocator, golden_elements());
  const std::string_view bytes(reinterpret_cast<const char*>(bundle->bytes().data()),
                               bundle->bytes().size());
  ASSERT_EQ(bytes.size(), kGoldenSlabBytes);
  EXPECT_EQ(to_hex(bytes.substr(0, sizeof(Layout))), to_hex(golden_front()));
  EXPECT_EQ(bytes.substr(bytes.size() - kGoldenArena.size()), kGoldenArena);
}

TEST_F(BundleTest, ReadsTheGoldenBytes) {
  const Bundle bundle = read_golden([](Layout&) {});
  EXPECT_EQ(unpack(bundle, bundle.rows()), golden_elements());
  EXPECT_EQ(bundle.min_timestamp(), -2);
  EXPECT_EQ(bundle.max_timestamp(), 1000);
  EXPECT_TRUE(bundle.has_long_keys());
}

TEST_F(BundleTest, MayBeEmpty) {
  const Bundle bundle = read_golden([](Layout& bad) { bad.header = {0, 0}; });
  EXPECT_TRUE(bundle.rows().empty() && bundle.spans().empty());
}

TEST_F(BundleTest, RefusesWrongCounts) {
  EXPECT_THAT([] { return Bundle(Slab()); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("no header")));
  expect_fault("more rows and spans", [](Layout& bad) { bad.header.row_count = 5; });
  expect_fault("more rows and spans", [](Layout& bad) { bad.header.row_count = UINT32_MAX; });
  expect_fault("more rows and spans", [](Layout& bad) { bad.header.span_count = 1U << 29; });
  expect_fault("outside any span", [](Layout& bad) { bad.header.span_count = 0; });
}

TEST_F(BundleTest, RefusesWrongFields) {
  constexpr uint64_t kOneByteLonger = uint64_t{1} << 32;
  // The key gets an impossible size, then becomes short enough to be inline, and then twice ends
  // beyond the slab.
  expect_fault("a key's size", [](Layout& bad) { bad.rows[1].head -= 0x10; });
  expect_fault("a key's size", [](Layout& bad) { bad.rows[1].key_word -= kOneByteLonger; });
  expect_fault("a key's size", [](Layout& bad) { bad.rows[1].key_word += 5; });
  expect_fault("a key's size", [](Layout& bad) { bad.rows[1].key_word |= UINT32_MAX; });
  // An inline value gets a size of 9. The long value ends 13 bytes before the end of the slab.
  expect_fault("a value's size", [](Layout& bad) { bad.rows[0].head += 7; });
  expect_fault("a value's size",
               [](Layout& bad) { bad.rows[1].value_word += 14 * kOneByteLonger; });
  EXPECT_NO_THROW(
      read_golden([](Layout& fine) { fine.rows[1].value_word += 13 * kOneByteLonger; }));
  // The timestamps, 1000 and -2, are each moved to just out of range.
  expect_fault("timestamp", [](Layout& bad) { bad.rows[0].head += (kMaxTimestamp - 999) * 256; });
  expect_fault("timestamp", [](Layout& bad) { bad.rows[1].head += (kMinTimestamp + 1) * 256; });
}

// Sorting and hashing compare whole words, so stray bits would split a key's group in two.
TEST_F(BundleTest, RefusesAKeyThatIsNotZeroPadded) {
  expect_fault("padded", [](Layout& bad) { bad.rows[0].key_word |= 0x100; });
  expect_fault("padded", [](Layout& bad) { bad.rows[0].key_word |= uint64_t{1} << 63; });
  expect_fault("padded", [](Layout& bad) { bad.rows[0].head -= 0x10; });
}

TEST_F(BundleTest, RefusesWrongFieldsAmongRowsWithTheSameSizeCodes) {
  constexpr uint64_t kOneByteLonger = uint64_t{1} << 32;
  // Both rows get a key of one byte, and the second row's long value.
  const auto uniform_and = [](const std::function<void(Row&)>& damage) {
    return [damage](Layout& layout) {
      const uint64_t value_word = layout.rows[1].value_word;
      layout.rows[0] = {1000 * 256 + 0x1f, 'k', value_word + sizeof(Row)};
      layout.rows[1] = {-2 * 256 + 0x1f, 'l', value_word};
      damage(layout.rows[1]);
    };
  };
  const Bundle bundle =
      read_golden(uniform_and([](Row& fine) { fine.value_word += 13 * kOneByteLonger; }));
  EXPECT_EQ(bundle.min_timestamp(), -2);
  EXPECT_EQ(bundle.max_timestamp(), 1000);
  EXPECT_FALSE(bundle.has_long_keys());
  expect_fault("a value's", uniform_and([](Row& bad) { bad.value_word += 14 * kOneByteLonger; }));
  expect_fault("a value's", uniform_and([](Row& bad) { bad.value_word -= 2 * kOneByteLonger; }));
  expect_fault("a value's", uniform_and([](Row& bad) { bad.value_word |= UINT32_MAX; }));
  expect_fault("padded", uniform_and([](Row& bad) { bad.key_word |= 0x100; }));
}

TEST_F(BundleTest, RefusesWrongSpans) {
  expect_fault("outside any span", [](Layout& bad) { bad.spans[0].first_row = 1; });
  expect_fault("empty or out of order", [](Layout& bad) { bad.spans[1].first_row = 0; });
  expect_fault("empty or out of order", [](Layout& bad) { bad.spans[1].first_row = 2; });
  expect_fault("empty or out of order", [](Layout& bad) { bad.spans[1].first_row = 3; });
  expect_fault("kind of window", [](Layout& bad) { bad.spans[1].window_kind = 4; });
  expect_fault("span's bytes", [](Layout& bad) { bad.spans[1].window_length = 4; });
  expect_fault("span's bytes", [](Layout& bad) { bad.spans[0].pane_offset = UINT32_MAX; });
}

TEST_F(BundleTest, WriterAppendsUniformRowsOfAnySize) {
  std::vector<Timestamp> timestamps(100);
  std::iota(timestamps.begin(), timestamps.end(), -50);
  for (const size_t key_bytes : {0, 8, 9, 40}) {
    for (const size_t value_bytes : {0, 8, 16, 24, 2000}) {
      std::vector<Element> expected;
      std::vector<Element> actual;
      BundleWriter writer(allocator, /*slab_bytes=*/1024, [&](const BundleRef& bundle) {
        std::ranges::copy(unpack(*bundle, bundle->rows()), std::back_inserter(actual));
      });
      writer.start_span(Window::global(), "\x07");
      while (expected.size() < timestamps.size()) {
        const auto [count, keys, values] = writer.append_uniform_rows(
            std::span(timestamps).subspan(expected.size()), key_bytes, value_bytes);
        for (size_t i = 0; i < count; ++i) {
          const auto fill = static_cast<char>(expected.size());
          const Element& element = expected.emplace_back(Element{
              timestamps[expected.size()], std::string(key_bytes, fill),
              std::string(value_bytes, static_cast<char>(~fill)), Window::global(), "\x07"});
          std::ranges::copy(element.key, keys.first + i * keys.stride);
          std::ranges::copy(element.value, values.first + i * values.stride);
        }
      }
      writer.flush();
      EXPECT_EQ(actual, expected);
    }
  }
}

TEST_F(BundleTest, WriterKeepsEveryElementWhateverTheSlabSize) {
  Random random(1);
  const auto field = [&] {
    return std::string(random.one_in(40) ? 3000 : random.below(12),
                       static_cast<char>(random.next()));
  };
  for (const size_t slab_bytes : {0, 128, 200, 4096, 1 << 20}) {
    std::vector<Element> written;
    std::vector<Element> read;
    BundleWriter writer(allocator, slab_bytes, [&](const BundleRef& bundle) {
      std::ranges::move(unpack(*bundle, bundle->rows()), std::back_inserter(read));
    });
    Element element;
    for (int i = 0; i < 1000; ++i) {
      while (random.one_in(4)) {
        element.window = random.pick({Window::by_timestamp(), Window::custom(field(), i)});
        element.pane = field();
        writer.start_span(element.window, element.pane);
      }
      element.timestamp = random.pick<Timestamp>({kMinTimestamp, -i, i, kMaxTimestamp});
      element.key = field();
      element.value = field();
      writer.append(element.timestamp, element.key, element.value);
      written.push_back(element);
      while (random.one_in(100)) writer.flush();
    }
    writer.flush();
    EXPECT_EQ(read, written) << "in slabs of " << slab_bytes;
  }
}

TEST_F(BundleTest, WriterRefusesARecordOverTheLimit) {
  BundleWriter writer(allocator, 128, [](const BundleRef&) { ADD_FAILURE(); });
  EXPECT_THROW(writer.append_uninitialized(0, "", kMaxBundleBytes), std::length_error);
}

}  // namespace
}  // namespace streambox
