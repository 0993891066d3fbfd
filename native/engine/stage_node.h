#pragma once

#include <map>
#include <set>
#include <vector>

#include "engine/node.h"
#include "engine/view_node.h"
#include "progress/containers.h"

namespace streambox {

// Queues the input of a stage that the host runs, shares it out among tasks, and keeps back the
// records that wait for a side input.
class StageNode final : public OperatorNode {
 public:
  // `views` are the nodes of the spec's side inputs, and outlive this one.
  StageNode(const StageSpec& spec, const std::vector<ViewNode*>& views, uint32_t threads);

  void deposit(Timestamp epoch, Parcel parcel) override;
  Timestamp advance(Timestamp upstream_watermark) override;
  size_t backlog() const override;
  std::optional<Timestamp> next_epoch() const override;
  void claim(Task& task) override;
  void retire(const Task& task, const Outcome& outcome, Instant now) override;

  // Offers `bundle` again once the side input's windows up to `window_max_timestamp` have closed.
  void defer(Timestamp epoch, BundleRef bundle, size_t side_input, Timestamp window_max_timestamp);

  // Throws std::out_of_range for an index that the stage does not have.
  ViewNode& view(size_t side_input) const { return *side_inputs_.at(side_input).view; }

  // Whether records are waiting for that side input.
  bool awaits(size_t side_input) const;

 private:
  struct Deferred {
    Timestamp epoch;
    BundleRef bundle;
  };

  struct SideInput {
    ViewNode* view;
    bool needs_whole_view;
    // By the end of the window awaited.
    std::multimap<Timestamp, Deferred> deferred;

    bool blocks_everything() const { return needs_whole_view && !view->is_readable(kMaxTimestamp); }
  };

  size_t rows_per_task() const;

  const uint32_t threads_;
  std::vector<SideInput> side_inputs_;
  std::multiset<Timestamp> deferred_epochs_;
  Containers<Parcel> containers_;
  size_t unclaimed_rows_ = 0;
  // The most rows queued since the queue was last empty.
  size_t peak_unclaimed_rows_ = 0;
  // From the last task; zero until one has run.
  double rows_per_second_ = 0;
};

}  // namespace streambox
