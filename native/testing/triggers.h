#pragma once

#include "window/trigger.h"

namespace streambox {

inline TriggerSpec after_count(int64_t count) {
  return {.kind = TriggerSpec::Kind::kElementCount, .element_count = count};
}

inline TriggerSpec after_delay(Timestamp delay) {
  return {.kind = TriggerSpec::Kind::kProcessingTime, .time_steps = {{delay}}};
}

inline TriggerSpec repeatedly(const TriggerSpec& subtrigger) {
  return {TriggerSpec::Kind::kRepeat, {subtrigger}};
}

}  // namespace streambox
