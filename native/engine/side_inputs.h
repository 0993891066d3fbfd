#pragma once

#include <vector>

#include "engine/view_node.h"

namespace streambox {

// The views that one node reads, which outlive it. Not thread-safe.
class SideInputs {
 public:
  void add(ViewNode& view, bool needs_whole_view) { inputs_.push_back({&view, needs_whole_view}); }

  size_t size() const { return inputs_.size(); }

  // Throws std::out_of_range for an index that the node does not have.
  ViewNode& view(size_t index) const { return *inputs_.at(index).view; }

  // Whether no record can be processed yet on account of that one.
  bool blocks_everything(size_t index) const {
    ViewNode& blocking = view(index);
    return inputs_[index].needs_whole_view && !blocking.is_closed(kMaxTimestamp) &&
           blocking.store().updates() == 0;
  }

  bool any_blocks_everything() const {
    for (size_t index = 0; index < size(); ++index) {
      if (blocks_everything(index)) return true;
    }
    return false;
  }

  // Tells a task what can be read.
  void describe_to(Task& task) const {
    for (const Input& input : inputs_) {
      task.side_input_watermarks.push_back(input.view->watermark());
      task.side_input_updates.push_back(input.view->store().updates());
    }
  }

 private:
  struct Input {
    ViewNode* view;
    bool needs_whole_view;
  };

  std::vector<Input> inputs_;
};

}  // namespace streambox
