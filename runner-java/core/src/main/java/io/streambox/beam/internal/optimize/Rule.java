package io.streambox.beam.internal.optimize;

import io.streambox.beam.internal.logical.LogicalPlan;

/** Rewrites a logical plan into one that gives the same results. Rules are immutable. */
interface Rule {
  LogicalPlan apply(LogicalPlan plan);
}
