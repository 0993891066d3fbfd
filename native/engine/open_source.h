#pragma once

#include <memory>

#include "engine/plan.h"
#include "log/job_log.h"
#include "source/source.h"

namespace streambox {

// Opens the Source that a node of the plan describes, without starting it. This is the only place
// where the engine names an implementation of Source. Throws what that implementation throws.
std::unique_ptr<Source> open_source(const NativeSourceSpec& spec, const Plan& plan, LogSink log);

}  // namespace streambox
