#pragma once

#include "ingress/ingress_spec.h"
#include "rows/row_plan.h"

namespace streambox {

namespace proto {
class AssignerSpec;
class Ingress;
class RowBranch;
class RowPlan;
}  // namespace proto

// The messages of proto/rows.proto as plain values. These throw std::invalid_argument.
WindowAssigner decode(const proto::AssignerSpec& message);
IngressSpec decode(const proto::Ingress& message);
BranchSpec decode(const proto::RowBranch& message);
RowPlan decode(const proto::RowPlan& message);

// From a serialised proto::Ingress.
IngressSpec decode_ingress(std::string_view bytes);

}  // namespace streambox
