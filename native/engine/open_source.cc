#include "engine/open_source.h"

#include <utility>

#include "ingress/ingress.h"

namespace streambox {

std::unique_ptr<Source> open_source(const NativeSourceSpec& spec, const Plan& plan, LogSink log) {
  IngressSpec ingress = spec.ingress;
  // What the source may promise its senders depends on how the job is restored after a failure. A
  // fragment is restored by its Flink cluster.
  if (plan.is_fragment) ingress.recovery = IngressSpec::Recovery::kCluster;
  if (plan.takes_checkpoints) ingress.recovery = IngressSpec::Recovery::kCheckpoints;
  return open_ingress(ingress, std::move(log));
}

}  // namespace streambox
