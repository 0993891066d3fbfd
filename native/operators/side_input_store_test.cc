#include "operators/side_input_store.h"

#include <gtest/gtest.h>

#include "testing/elements.h"
#include "testing/pages.h"

namespace streambox {
namespace {

class SideInputStoreTest : public testing::Test {
 protected:
  void add(const std::vector<Element>& elements, Timestamp epoch = kMinTimestamp) {
    store.add(Parcel(pack(allocator, elements)), epoch);
  }
  std::string bytes_in(const Window& window) { return read_all(*store.values(window)).bytes; }

  const Window first = Window::interval(0, 10);
  const Window second = Window::interval(10, 20);
  SlabAllocator allocator{dram_tier(), 64 << 20};
  SideInputStore store{{}};
};

TEST_F(SideInputStoreTest, PagesRunAcrossBundlesAndSkipOtherWindows) {
  std::string wanted;
  for (int bundle = 0; bundle < 7; ++bundle) {
    std::vector<Element> elements;
    for (int row = 0; row < 300; ++row) {
      const bool is_wanted = row % 100 != 50;
      elements.push_back({0, "", field_of(bundle * 300 + row) + std::string(500, 'v'),
                          is_wanted ? first : second});
      if (is_wanted) wanted += elements.back().value;
    }
    add(elements);
  }
  const std::shared_ptr<const PagedValues> values = store.values(first);
  EXPECT_LT(values->read(0).bytes.size(), PagedValues::kPageBytes + 504);
  EXPECT_EQ(read_all(*values).count, 7 * 297);
  EXPECT_TRUE(read_all(*values).bytes == wanted);
  EXPECT_EQ(values->read(UINT64_MAX).count, 0);
}

TEST_F(SideInputStoreTest, DropsLateRows) {
  add({{0, "", "late", first}, {0, "", "late", first}, {10, "", "on time", second}}, 10);
  EXPECT_EQ(store.late_rows(), 2);
  EXPECT_EQ(store.values(first)->read(0).count, 0);
  EXPECT_EQ(bytes_in(second), "on time");
}

TEST_F(SideInputStoreTest, DiscardingFreesAWindowOnceItsReadersLetGo) {
  add({{0, "", "a", first}});
  add({{10, "", "b", second}});
  std::shared_ptr<const PagedValues> reader = store.values(second);
  store.discard_windows_ending_before(second.max_timestamp);
  EXPECT_EQ(bytes_in(first), "");
  EXPECT_EQ(bytes_in(second), "b");
  store.discard_windows_ending_before(kMaxTimestamp);
  EXPECT_EQ(read_all(*reader).bytes, "b");
  reader.reset();
  EXPECT_EQ(allocator.used_bytes(), 0);
}

TEST_F(SideInputStoreTest, RefusesRowsWindowedByTimestamp) {
  EXPECT_THROW(add({{.window = Window::by_timestamp()}}), std::invalid_argument);
}

}  // namespace
}  // namespace streambox
