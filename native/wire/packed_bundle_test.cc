#include "wire/packed_bundle.h"

#include <gmock/gmock.h>

#include "testing/elements.h"

namespace streambox {
namespace {

// A packed bundle is a bundle as bytes to send over a network. pack(slice) makes one, and
// unpack(bytes, allocator) reads it. The other overloads of those names are test helpers, which
// convert between a bundle and a list of Elements.
class PackedBundle : public testing::Test {
 protected:
  SlabAllocator allocator{dram_tier(), 16 << 20};
  const std::vector<Element> elements{
      {1, "k", "a value that is not inline", Window::global(), "first pane"},
      {2, "a key that is not inline", "", Window::global(), "first pane"},
      {3, "", "v", Window::interval(0, 10), "second pane"},
      {4, "k", "v", Window::custom("a window", 99), "third pane"}};
  const BundleRef bundle = pack(allocator, elements, /*min_bytes=*/1 << 20);
};

TEST_F(PackedBundle, HasJustTheRowsOfItsBundleSlice) {
  for (size_t first = 0; first < elements.size(); ++first) {
    for (size_t end = first + 1; end <= elements.size(); ++end) {
      BundleSlice slice(bundle);
      slice.rows = slice.rows.subspan(first, end - first);
      const std::string packed = pack(slice);
      const BundleRef copy = unpack(packed, allocator);
      // The copy leaves out the unused part of the bundle's 1 MiB slab.
      EXPECT_LT(packed.size(), 500);
      EXPECT_THAT(unpack(*copy, copy->rows()),
                  testing::ElementsAreArray(&elements[first], end - first));
    }
  }
}

TEST_F(PackedBundle, IsRefusedIfItsHeaderIsWrong) {
  std::string packed = pack(BundleSlice(bundle));
  EXPECT_THROW(unpack(packed.substr(0, 3), allocator), std::invalid_argument);
  // This adds 65,536 to the header's row count.
  packed[2] = 1;
  EXPECT_THROW(unpack(packed, allocator), std::invalid_argument);
}

}  // namespace
}  // namespace streambox
