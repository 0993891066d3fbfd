#pragma once

#include <map>
#include <utility>

#include "engine/engine.h"
#include "worker.pb.h"

namespace streambox {

// Translates between the worker's protocol and the engine. It turns tasks into messages for the
// host, and performs the host's Call messages on the engine. Borrows the engine. Thread-safe,
// though the calls for one task must not overlap.
class Calls {
 public:
  // Throws std::invalid_argument if `open` names a wire format that the plan lacks.
  Calls(Engine& engine, const proto::Open& open);

  // Fills in the message that gives the task to the host, with a copy of its input rows.
  void describe(const Task& task, proto::Task& out) const;

  // Throws whatever the engine throws.
  void perform(const proto::Call& call, proto::Reply& reply) const;

 private:
  std::vector<BundleRef> bundles_of(const proto::Call::Rows& rows) const;
  void reply_with_pages(TaskId task, const std::shared_ptr<const PagedValues>& values,
                        proto::Reply& reply) const;

  Engine& engine_;
  // For the tasks whose inputs the host wants in Beam's wire format: the index of that format in
  // the plan.
  std::map<std::pair<NodeId, TaskKind>, uint32_t> wire_inputs_;
};

}  // namespace streambox
