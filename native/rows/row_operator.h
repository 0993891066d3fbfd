#pragma once

#include <memory>

#include "rows/columns.h"

namespace streambox {

// A filter or a look-up in a branch of a row plan. It drops some of a batch's rows. A look-up also
// gives each remaining row another part, beside its value and its key, which is its match in the
// table. Immutable.
class RowOperator {
 public:
  virtual ~RowOperator() = default;
  virtual void apply(RowBatch& batch) const = 0;
};

// Both functions throw std::invalid_argument for an invalid spec. An operator borrows the layouts
// that it is given.
std::unique_ptr<RowOperator> make_where(const WhereSpec& spec, const PartLayouts& parts);
// A look-up appends the layout of its table's rows to `parts`. The operator owns that layout.
std::unique_ptr<RowOperator> make_look_up(const LookUpSpec& spec, PartLayouts& parts);

}  // namespace streambox
