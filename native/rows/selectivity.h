#pragma once

#include "rows/row_plan.h"

namespace streambox {

// Guesses the fraction of its input that a branch's filters pass, from their form alone. The
// factors are those of Selinger et al., "Access Path Selection in a Relational Database Management
// System". The result is above 0, and at most 1.
double estimate_selectivity(const BranchSpec& branch);

}  // namespace streambox
