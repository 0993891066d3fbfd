package io.streambox.beam.internal.step.combine;

import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.bundle.WindowAssigner;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Finds the table of accumulators for an element's windows. Sliding windows get a table for each
 * slice, and not for each window. Sessions share one table. For one thread.
 */
final class AccumulatorsByWindow {
  /** This table covers no timestamp, so nothing is ever added to it. */
  private static final Accumulators NONE = new Accumulators(0, Metadata.INITIAL, 0, 0, false);

  private final boolean tracksTimestamps;
  private final Map<Object, Accumulators> tables = new LinkedHashMap<>();

  // Two tables are cached for the latest metadata. Consecutive elements are usually in one slice,
  // or out of order on both sides of its boundary.
  private Metadata latestMetadata = Metadata.INITIAL;
  private Accumulators latest = NONE;
  private Accumulators earlier = NONE;

  AccumulatorsByWindow(boolean tracksTimestamps) {
    this.tracksTimestamps = tracksTimestamps;
  }

  /** Returns the element's table, which is created if need be. */
  @SuppressWarnings("ReferenceEquality")
  Accumulators tableOf(long timestamp, Metadata metadata) {
    if (metadata != latestMetadata) {
      latestMetadata = metadata;
      earlier = NONE;
      latest = lookUp(timestamp, metadata);
    } else if (!latest.covers(timestamp)) {
      Accumulators found = earlier.covers(timestamp) ? earlier : lookUp(timestamp, metadata);
      earlier = latest;
      latest = found;
    }
    return latest;
  }

  private Accumulators lookUp(long timestamp, Metadata metadata) {
    WindowAssigner assigner = metadata.assigner();
    long start = Long.MIN_VALUE;
    long end = Long.MAX_VALUE;
    if (assigner != null && !assigner.sessions()) {
      start = assigner.sliceStart(timestamp);
      end = assigner.sliceEnd(timestamp);
    }
    Object windowOrSlice = assigner == null ? metadata.onlyWindow() : List.of(assigner, start);
    Accumulators table = tables.get(windowOrSlice);
    if (table == null) {
      table = new Accumulators(timestamp, metadata, start, end, tracksTimestamps);
      tables.put(windowOrSlice, table);
    }
    return table;
  }

  Collection<Accumulators> tables() {
    return tables.values();
  }

  void clear() {
    tables.clear();
    latest = earlier = NONE;
  }
}
