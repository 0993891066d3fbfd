#pragma once

#include <functional>
#include <vector>

#include "testing/scenario.h"

// The model works out what a scenario (a test job given as data) must give, node by node with maps.
// It calls no engine code.

namespace streambox {

// An element, and its source's watermark when it was read.
struct Reading {
  Element element;
  Timestamp watermark;
};

// A job's results, by node.
struct JobResults {
  // What each stage processed, sorted, with each group's values sorted and a hash of each side
  // input appended.
  std::vector<std::vector<Element>> processed;
  std::vector<uint64_t> late_rows;
};

// `readings` is by node, and empty except for sources.
JobResults model_results(const Scenario& scenario,
                         const std::vector<std::vector<Reading>>& readings);

bool model_is_closed(const Scenario::Node& node, const Window& window, Timestamp watermark);

using SourceWatermarks = std::function<Timestamp(NodeId source)>;

// The least watermark among the sources that reach the node through main inputs.
Timestamp slowest_watermark(const Scenario& scenario, NodeId node, const SourceWatermarks& sources);

// A record that is behind its own split's watermark is dropped only if every other split that feeds
// the window is past it too, and those move on while the record travels. Returns whether the
// outcome is already certain, which is all that "settled" means here. It always is where one split
// feeds the window.
bool is_lateness_settled(const Scenario& scenario, NodeId source, const Reading& reading,
                         const SourceWatermarks& sources);

}  // namespace streambox
