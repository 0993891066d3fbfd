#pragma once

#include <memory>

#include "rows/columns.h"

namespace streambox {

// Drops some of a batch's rows, and may give the others another part. Immutable.
class RowStep {
 public:
  virtual ~RowStep() = default;
  virtual void apply(RowBatch& batch) const = 0;
};

// These throw std::invalid_argument. A step borrows the layouts that it is given.
std::unique_ptr<RowStep> make_where(const WhereSpec& spec, const PartLayouts& parts);
// Adds its own part, whose layout it owns.
std::unique_ptr<RowStep> make_look_up(const LookUpSpec& spec, PartLayouts& parts);

}  // namespace streambox
