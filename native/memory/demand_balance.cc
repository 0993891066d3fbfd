#include "memory/demand_balance.h"

namespace streambox {
namespace {

// With less HBM in use there is no cause to spare it, however idle DRAM is.
constexpr double kAmpleHbm = 0.5;
// Just below the reserve, and below where more traffic would only queue.
constexpr double kShortHbm = 0.8;
constexpr double kShortDram = 0.85;
constexpr double kTolerance = 0.05;
constexpr double kMaxDelay = 0.9;
// Other processes may keep DRAM busy for ever, and only reading on frees HBM.
constexpr uint32_t kMaxPausedSamples = 10;

}  // namespace

void DemandBalance::step(const Sample& sample) {
  turn_knob(sample);
  throttle(sample.hbm_use >= kShortHbm - kTolerance && sample.dram_load >= kShortDram);
}

// High tasks leave HBM after Low ones, and come back before them.
void DemandBalance::turn_knob(const Sample& sample) {
  const double balanced_use = std::clamp(sample.dram_load, kAmpleHbm, kShortHbm);
  if (sample.hbm_use > balanced_use + kTolerance) {
    if (knob_.low > 0) {
      --knob_.low;
    } else if (knob_.high > 0 && sample.delay <= kMaxDelay) {
      --knob_.high;
    }
  } else if (sample.hbm_use < balanced_use - kTolerance) {
    if (knob_.high < Knob::kSteps) {
      ++knob_.high;
    } else if (knob_.low < Knob::kSteps) {
      ++knob_.low;
    }
  }
}

// Sources pause only once heavy tasks are down to one at a time.
void DemandBalance::throttle(bool both_are_short) {
  const uint32_t step = std::max<uint32_t>(threads_ / Knob::kSteps, 1);
  paused_samples_ = pauses_sources() ? paused_samples_ + 1 : 0;
  if (!both_are_short) {
    allowance_ = std::min(allowance_ + step, threads_);
  } else if (allowance_ > 1) {
    allowance_ = allowance_ > step ? allowance_ - step : 1;
  } else {
    allowance_ = paused_samples_ == kMaxPausedSamples ? 1 : 0;
  }
}

}  // namespace streambox
