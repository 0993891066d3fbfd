#pragma once

#include <vector>

#include "engine/nodes.h"
#include "engine/plan.h"
#include "engine/topology.h"

namespace streambox {

// Has the small side of a bounded join read before the large ones. A filter of its keys can then
// drop the rows that cannot match, before they are sorted. Left to themselves, sources take turns,
// and all end at about the same time.
//
// A source's size is an estimate of what is left of it after the filters of the row plans that read
// it. It waits only for sources that are much smaller than itself, so no waits form a cycle. Not
// thread-safe; borrows the nodes.
class JoinReadOrder {
 public:
  JoinReadOrder(const Plan& plan, const Topology& topology, const Nodes& nodes);

  // Whether the node's splits should not be read yet.
  bool delays(NodeId reader) const;

 private:
  // A side of a join that some source does not feed, although it feeds that join.
  struct OtherSide {
    NodeId join;
    std::vector<NodeId> sources;
  };

  // Returns 0 if the size is not known.
  double filtered_bytes(NodeId source) const;
  bool may_be_much_smaller(const OtherSide& side, double bytes) const;

  const Nodes& nodes_;
  // These are by the source's node.
  std::vector<double> selectivities_;
  std::vector<std::vector<OtherSide>> other_sides_;
};

}  // namespace streambox
