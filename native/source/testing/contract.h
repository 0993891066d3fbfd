#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <vector>

#include "source/source.h"

// The tests that every Source must pass. To run them, implement SourceHarness, add
// source/testing/contract.cc to the sources of the test program, and write:
//
//   INSTANTIATE_TEST_SUITE_P(MySource, SourceContract, testing::Values(make_my_harness));

namespace streambox {

// Sets up the input of one kind of source, and opens sources that read it.
class SourceHarness {
 public:
  // A row of the schema (DATETIME, INT64), whose first field is its event time.
  struct Record {
    Timestamp timestamp = 0;
    int64_t value = 0;

    bool operator==(const Record&) const = default;
  };
  // The records that one split must give, in ascending order of time.
  using Partition = std::vector<Record>;

  virtual ~SourceHarness() = default;

  // Returns a source that has not been started, with one split for each partition, in any order.
  // A test may destroy the source and call this again with the same partitions, as a restarted job
  // would. The harness outlives its sources.
  virtual std::unique_ptr<Source> open(const std::vector<Partition>& partitions) = 0;
};

using SourceHarnessFactory = std::function<std::unique_ptr<SourceHarness>()>;

class SourceContract : public testing::TestWithParam<SourceHarnessFactory> {
 protected:
  const std::unique_ptr<SourceHarness> harness = GetParam()();
};

}  // namespace streambox
