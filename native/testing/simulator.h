#pragma once

#include "testing/model.h"

// Ways to run a scenario (a test job given as data) on the engine, and check it against the model,
// which works out the expected results without the engine. Each returns the results, and throws an
// exception that says what went wrong if there is a difference.

namespace streambox {

// Runs on this thread, one step at a time, with every choice drawn from `seed`: which of the
// scenario's threads moves next, how the clock runs, and how much memory seems to be in use. Also
// checks that no wake-up is lost, and that windows fire as soon as their watermark has passed.
JobResults simulate(const Scenario& scenario, uint64_t seed, MemoryTier& memory = dram_tier());

// Like simulate(), but with checkpoints, some of which fail, and with crashes at any step: in a
// task, in the writing of a snapshot, or in a restore. What was done since the last checkpoint is
// forgotten.
JobResults simulate_crashes(const Scenario& scenario, uint64_t seed);

// Runs on as many real threads as the scenario has.
JobResults run_on_threads(const Scenario& scenario, uint64_t seed);

}  // namespace streambox
