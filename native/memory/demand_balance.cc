#include "memory/demand_balance.h"

namespace streambox {
namespace {

// Below this fraction of high-bandwidth memory (HBM) in use, there is no reason to spare HBM,
// however idle DRAM is.
constexpr double kAmpleHbm = 0.5;
// HBM counts as scarce at this fraction of its budget, when little is left but the reserve for
// urgent tasks.
constexpr double kScarceHbm = 0.8;
// DRAM counts as scarce at this fraction of its peak bandwidth, just before more traffic would only
// queue.
constexpr double kScarceDram = 0.85;
// The knob does not move while HBM use is within this distance of the level that turn_knob() aims
// for.
constexpr double kTolerance = 0.05;
// High-urgency tasks stay in HBM once the output delay is above this fraction of its target.
constexpr double kMaxDelay = 0.9;
// The sources pause for at most this many samples in a row. A pause must end, because other
// processes may keep DRAM busy for ever, and only reading more input closes windows and frees HBM.
constexpr uint32_t kMaxPausedSamples = 10;

}  // namespace

void DemandBalance::step(const Sample& sample) {
  turn_knob(sample);
  throttle(sample.hbm_use >= kScarceHbm - kTolerance && sample.dram_load >= kScarceDram);
}

// `knob_.low` and `knob_.high` are the fractions of low-urgency and of high-urgency tasks' slabs
// that go to HBM, out of Knob::kSteps. High-urgency tasks leave HBM after low-urgency ones, and
// come back before them.
void DemandBalance::turn_knob(const Sample& sample) {
  // The busier DRAM is, the more of the HBM should be in use.
  const double balanced_use = std::clamp(sample.dram_load, kAmpleHbm, kScarceHbm);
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

// Lowers the limit on tasks that are heavy on DRAM bandwidth while both HBM and DRAM are scarce,
// and otherwise raises it. Once that limit is down to 1, it is set to 0, which pauses the sources.
void DemandBalance::throttle(bool both_are_scarce) {
  const uint32_t step = std::max<uint32_t>(threads_ / Knob::kSteps, 1);
  paused_samples_ = pauses_sources() ? paused_samples_ + 1 : 0;
  if (!both_are_scarce) {
    heavy_task_limit_ = std::min(heavy_task_limit_ + step, threads_);
  } else if (heavy_task_limit_ > 1) {
    heavy_task_limit_ = heavy_task_limit_ > step ? heavy_task_limit_ - step : 1;
  } else {
    heavy_task_limit_ = paused_samples_ == kMaxPausedSamples ? 1 : 0;
  }
}

}  // namespace streambox
