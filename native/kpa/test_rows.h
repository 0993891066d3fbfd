#pragma once

#include <gmock/gmock.h>

#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "kpa/maintenance.h"

namespace streambox {

// A row's timestamp, key and value.
using Record = std::tuple<Timestamp, std::string, std::string>;

inline Record record_of(const Row& row) {
  return {row.timestamp(), std::string(row.key()), std::string(row.value())};
}

inline std::vector<Record> records_of(KpaView entries) {
  std::vector<Record> records;
  for (const KeyPointer& entry : entries) records.push_back(record_of(*entry.row));
  return records;
}

inline std::vector<uint64_t> keys_of(KpaView entries) {
  std::vector<uint64_t> keys;
  for (const KeyPointer& entry : entries) keys.push_back(entry.key);
  return keys;
}

// Makes bundles and KPAs, and checks that a test gives all their memory back.
class KpaTest : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(allocator.used_bytes(), 0u); }

  // `records` is not empty, and fits one bundle.
  BundleRef bundle_of(const std::vector<Record>& records) {
    std::vector<BundleRef> bundles;
    BundleWriter writer(allocator, 1 << 20,
                        [&](BundleRef bundle) { bundles.push_back(std::move(bundle)); });
    for (const auto& [timestamp, key, value] : records) writer.append(timestamp, key, value);
    writer.flush();
    EXPECT_EQ(bundles.size(), 1u);
    return bundles.at(0);
  }

  Kpa kpa_of(const std::vector<Record>& records, Column column) {
    const BundleRef bundle = bundle_of(records);
    return extract(allocator, bundle, bundle->rows(), column);
  }

  // A KPA with exactly these keys, whose rows are numbered by their timestamps.
  Kpa kpa_with_keys(const std::vector<uint64_t>& keys) {
    std::vector<Record> records;
    records.reserve(keys.size());
    for (uint64_t key : keys) records.emplace_back(records.size(), "", bytes_of(key));
    return kpa_of(records, Column::kValueWord);
  }

  SlabAllocator allocator{dram_tier(), 256 << 20};
};

}  // namespace streambox
