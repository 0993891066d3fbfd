#include "rows/row_program.h"

#include <algorithm>

#include "record/number_order.h"
#include "record/resident_key.h"
#include "rows/look_up.h"
#include "rows/packed_input.h"
#include "rows/text_limit.h"

namespace streambox {
namespace {

// Room for a slab's header, a span and a few long fields.
constexpr size_t kSlabSlackBytes = 256;
// A branch shares the columns that earlier branches have read, unless their scratch memory has
// grown beyond this. It then starts afresh, so that memory does not grow with the branches.
constexpr size_t kMaxSharedScratchBytes = size_t{512} << 10;

// Returns the conditions that must all be true for `condition` to be, by splitting up any AND. They
// point into `condition`.
std::vector<const Expression*> conjuncts_of(const Expression& condition) {
  const Expression::Call* const call = condition.call();
  if (call == nullptr || call->function != Function::kAnd) return {&condition};
  std::vector<const Expression*> conjuncts;
  for (const Expression& argument : call->arguments) {
    std::ranges::copy(conjuncts_of(argument), std::back_inserter(conjuncts));
  }
  return conjuncts;
}

class FilterStep final : public RowStep {
 public:
  explicit FilterStep(EvaluatorRef condition) : condition_(std::move(condition)) {}

  Selection apply(const EvaluationContext& context, Selection rows) const override {
    return condition_->select(context, rows);
  }

 private:
  const EvaluatorRef condition_;
};

// Evaluates the new timestamps at their own step, so that a bad one fails there even if a later
// step drops its row. The cache keeps them.
class SetTimestampStep final : public RowStep {
 public:
  explicit SetTimestampStep(EvaluatorRef timestamp) : timestamp_(std::move(timestamp)) {}

  Selection apply(const EvaluationContext& context, Selection rows) const override {
    timestamp_->evaluate(context, rows);
    return rows;
  }

 private:
  const EvaluatorRef timestamp_;
};

// Returns the rows whose keys pass the filter.
Selection passing_keys(const ResidentKeyFilter& filter, const RowPacker& key,
                       const EvaluationContext& context, Selection rows) {
  auto* const resident_keys = context.arena.allocate<uint64_t>(rows.extent());
  if (key.is_one_word()) {
    rows.for_each([=, words = key.words(context, rows)](size_t row) {
      resident_keys[row] = scramble(load_word(words + row * sizeof(uint64_t)));
    });
  } else {
    const std::string_view* const keys = key.pack(context, rows);
    for (const size_t row : rows) resident_keys[row] = resident_key(keys[row]);
  }
  return rows.where(context.arena,
                    [&](size_t row) { return filter.may_contain(resident_keys[row]); });
}

}  // namespace

RowProgram::RowProgram(const RowPlan& plan) {
  std::vector<Field> columns = plan.keys.fields;
  columns.insert(columns.end(), plan.values.fields.begin(), plan.values.fields.end());
  const Binder input(columns);
  for (const BranchSpec& spec : plan.branches) {
    Binder binder = input;
    std::vector<NamedStep> steps;
    for (const StepSpec& step : spec.steps) add_step(step, binder, steps);
    branches_.push_back({spec.port, std::move(steps), RowPacker(spec.key, binder),
                         Materializer(spec, binder), spec.consumer});
    if (spec.partial_aggregate) {
      branches_.back().partial_aggregate =
          std::make_unique<PartialAggregate>(spec, *spec.partial_aggregate, binder);
    }
  }
  cache_slots_ = input.slot_count();
  request_ = {plan.keys, plan.values};
  input_ = plan.input ? plan.input(request_) : std::make_unique<PackedInput>(request_);
}

void RowProgram::add_step(const StepSpec& spec, Binder& binder, std::vector<NamedStep>& steps) {
  if (const auto* filter = std::get_if<FilterSpec>(&spec.kind)) {
    if (filter->condition.type != FieldType::kBoolean) {
      throw std::invalid_argument("a filter's condition must be a BOOLEAN");
    }
    // This checks the whole condition. Each part of an AND is then a step of its own, because the
    // cache is quickest for a column that is read for all of a step's rows.
    binder.bind(filter->condition);
    for (const Expression* condition : conjuncts_of(filter->condition)) {
      steps.push_back({std::make_unique<FilterStep>(binder.bind(*condition)), spec.name});
    }
  } else if (const auto* look_up = std::get_if<LookUpSpec>(&spec.kind)) {
    steps.push_back({make_look_up(*look_up, binder), spec.name});
  } else if (const auto* compute = std::get_if<ComputeSpec>(&spec.kind)) {
    binder.add_computed_column(compute->value, spec.name);
  } else {
    binder.set_timestamp(std::get<SetTimestampSpec>(spec.kind).timestamp);
    steps.push_back({std::make_unique<SetTimestampStep>(binder.timestamp()), spec.name});
  }
}

RowRunner::RowRunner(const RowProgram& program, SlabAllocator& allocator, size_t max_slab_bytes,
                     PortSink sink)
    : program_(program),
      allocator_(allocator),
      max_slab_bytes_(max_slab_bytes),
      sink_(std::move(sink)),
      arena_(allocator),
      cache_(program.cache_slots_) {
  for (const RowProgram::Branch& branch : program.branches_) {
    const auto send = [this, port = branch.port](BundleRef full) { sink_(port, std::move(full)); };
    outputs_.push_back({BundleWriter(allocator, kSlabSlackBytes, send)});
    if (branch.partial_aggregate) {
      outputs_.back().aggregator =
          std::make_unique<PartialAggregator>(*branch.partial_aggregate, allocator, max_slab_bytes);
    }
  }
}

void RowRunner::filter_keys(
    const std::function<std::shared_ptr<const ResidentKeyFilter>(uint32_t port)>& filter_of) {
  for (size_t index = 0; index < outputs_.size(); ++index) {
    outputs_[index].key_filter = filter_of(program_.branches_[index].port);
  }
}

void RowRunner::add(const BundleSlice& bundle_slice) {
  if (!reader_) reader_ = program_.input_->open(allocator_);
  reader_->read(bundle_slice, [this](ColumnBatch& batch) { add(batch); });
}

void RowRunner::add(ColumnBatch& batch) {
  const EvaluationContext context{batch, arena_, cache_};
  const Selection all = Selection::first(batch.size());
  clear_scratch();
  for (size_t index = 0; index < outputs_.size(); ++index) {
    for (size_t done = 0, part_rows = all.size(); done < all.size();) {
      if (done > 0 || arena_.used_bytes() > kMaxSharedScratchBytes) clear_scratch();
      const Selection part = all.slice(done, std::min(part_rows, all.size() - done));
      try {
        run_branch(index, context, part);
        done += part.size();
      } catch (const BatchTooLarge&) {
        // The branch has not yet written or folded any of these rows.
        clear_scratch();
        part_rows = (part.size() + 3) / 4;
      }
    }
  }
}

void RowRunner::clear_scratch() {
  arena_.reset();
  cache_.clear();
}

void RowRunner::run_branch(size_t index, const EvaluationContext& context, Selection rows) {
  const RowProgram::Branch& branch = program_.branches_[index];
  rows = run_steps(branch, context, rows);
  if (rows.empty()) return;
  try {
    write(branch, context, rows, outputs_[index]);
  } catch (const EvaluationError& error) {
    fail_step(branch.consumer, error);
  }
}

void RowRunner::write(const RowProgram::Branch& branch, const EvaluationContext& context,
                      Selection rows, Output& output) const {
  if (output.key_filter) {
    rows = passing_keys(*output.key_filter, branch.key, context, rows);
    if (rows.empty()) return;
    context.cache.set_remaining_rows(rows.size());
  }
  if (output.aggregator && output.aggregator->add(context, rows, output.writer)) return;
  // A window may keep a bundle for a long time, so the slab's size follows the rate of rows. A
  // slow stream must not get large slabs.
  output.rows += rows.size();
  const size_t expected_rows = 2 * std::max(output.rows, output.rows_in_previous_flush);
  output.writer.set_slab_bytes(
      std::min(expected_rows * sizeof(Row) + kSlabSlackBytes, max_slab_bytes_));
  branch.materializer.write(context, rows, output.writer);
}

Selection RowRunner::run_steps(const RowProgram::Branch& branch, const EvaluationContext& context,
                               Selection rows) {
  cache_.begin_branch(rows.size());
  for (const auto& [step, name] : branch.steps) {
    try {
      rows = step->apply(context, rows);
    } catch (const EvaluationError& error) {
      fail_step(name, error);
    }
    if (rows.empty()) break;
    cache_.set_remaining_rows(rows.size());
  }
  return rows;
}

void RowRunner::flush() {
  reader_.reset();
  arena_.release();
  for (Output& output : outputs_) {
    if (output.aggregator) output.aggregator->flush(output.writer);
    output.writer.flush();
    output.rows_in_previous_flush = std::exchange(output.rows, 0);
  }
}

}  // namespace streambox
