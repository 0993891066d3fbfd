#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "operators/resident_key_filter.h"
#include "record/bundle_slice.h"
#include "rows/column_cache.h"
#include "rows/materializer.h"
#include "rows/partial_aggregate.h"
#include "rows/row_step.h"

namespace streambox {

// A RowPlan, checked and ready to run. Immutable.
class RowProgram {
 public:
  // Throws std::invalid_argument if the plan is invalid.
  explicit RowProgram(const RowPlan& plan);
  RowProgram(const RowProgram&) = delete;
  RowProgram& operator=(const RowProgram&) = delete;

 private:
  friend class RowRunner;

  struct NamedStep {
    std::unique_ptr<RowStep> step;
    std::string name;
  };
  struct Branch {
    uint32_t port;
    std::vector<NamedStep> steps;
    RowPacker key;
    Materializer materializer;
    std::string consumer;
    // Null unless the branch may fold its rows.
    std::unique_ptr<const PartialAggregate> partial_aggregate;
  };

  static void add_step(const StepSpec& spec, Binder& binder, std::vector<NamedStep>& steps);

  std::vector<Branch> branches_;
  size_t cache_slots_ = 0;
  InputRequest request_;
  std::unique_ptr<RowInput> input_;
};

// Puts rows through a program, a batch at a time so that they stay in cache between its steps. For
// one thread at a time; borrows the program and the allocator.
class RowRunner {
 public:
  // `sink` gets bundles as they fill, each with its branch's port, which is the number of an
  // output.
  RowRunner(const RowProgram& program, SlabAllocator& allocator, size_t max_slab_bytes,
            PortSink sink);
  RowRunner(const RowRunner&) = delete;
  RowRunner& operator=(const RowRunner&) = delete;

  // Has each branch drop the rows whose keys fail its port's filter, if `filter_of` gives one.
  // Their values are then never decoded or computed.
  void filter_keys(
      const std::function<std::shared_ptr<const ResidentKeyFilter>(uint32_t port)>& filter_of);

  // Reads the rows as the program's input says. Throws std::invalid_argument for a row that does
  // not fit the program's schema, and std::runtime_error if an expression fails.
  void add(const BundleSlice& bundle_slice);
  // Runs the branches over a batch that has the program's columns.
  void add(ColumnBatch& batch);

  // Hands over the rows that have been written, and gives all memory back to the allocator.
  void flush();

 private:
  struct Output {
    BundleWriter writer;
    // The number of rows since the last flush, and the number between that flush and the one
    // before. They size the next slab.
    size_t rows = 0;
    size_t rows_in_previous_flush = 0;
    std::unique_ptr<PartialAggregator> aggregator;
    std::shared_ptr<const ResidentKeyFilter> key_filter;
  };

  void clear_scratch();
  void run_branch(size_t index, const EvaluationContext& context, Selection rows);
  // Returns those of `rows` that pass all the branch's steps.
  Selection run_steps(const RowProgram::Branch& branch, const EvaluationContext& context,
                      Selection rows);
  void write(const RowProgram::Branch& branch, const EvaluationContext& context, Selection rows,
             Output& output) const;

  const RowProgram& program_;
  SlabAllocator& allocator_;
  const size_t max_slab_bytes_;
  const PortSink sink_;
  // This is opened when it is first needed.
  std::unique_ptr<BatchReader> reader_;
  ScratchArena arena_;
  ColumnCache cache_;
  std::vector<Output> outputs_;
};

}  // namespace streambox
