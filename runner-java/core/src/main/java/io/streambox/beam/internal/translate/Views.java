package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.proto.Grouping;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.Output;
import io.streambox.beam.internal.proto.View;
import io.streambox.beam.internal.proto.Windowing;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.beam.model.pipeline.v1.RunnerApi;

/** The nodes that collect side inputs: one for each PCollection, however many ParDos read it. */
final class Views {
  /** {@code rows} is how its values are encoded. */
  record Kept(int node, Rows rows, long allowedLateness, boolean triggered) {}

  private record Key(String dataset, View.Contents contents, boolean dropsEmptyPanes) {}

  private final Translation job;
  private final Map<Key, Kept> kept = new HashMap<>();
  private final Set<String> stepsForViews = new HashSet<>();

  Views(Translation job) {
    this.job = job;
  }

  void noteGlobalCombine(RunnerApi.PTransform combine) throws IOException {

    if (!job.components.isAMainInput(job.components.onlyOutput(combine))) {
      addPartsOf(combine);
    }
  }

  /** Python's global combine has no URN, but ends with a step that drops its one key. */
  void noteCombineOfAnotherSdk(RunnerApi.PTransform perKey) throws IOException {
    Components components = job.components;
    for (RunnerApi.PTransform reader :
        components.readersOf(components.onlyOutput(perKey)).toList()) {
      if (reader.getUniqueName().endsWith("/UnKey")
          && !components.isAMainInput(components.onlyOutput(reader))) {
        stepsForViews.add(perKey.getUniqueName());
      }
    }
  }

  private void addPartsOf(RunnerApi.PTransform transform) {
    for (String id : transform.getSubtransformsList()) {
      RunnerApi.PTransform part = job.components.transform(id);
      stepsForViews.add(part.getUniqueName());
      addPartsOf(part);
    }
  }

  /** An empty pane from such a step would replace a singleton's value with the identity. */
  boolean isOnlyForViews(String step) {
    return stepsForViews.contains(step);
  }

  /**
   * A triggered view is its input's latest pane. Beam makes a singleton with a global combine, so
   * each of its elements is a pane already; other elements must be grouped into panes.
   */
  Kept of(Dataset side, boolean singleton) {
    return of(side, new Key(side.id(), contentsOf(side, singleton), false));
  }

  /** Another SDK does not say whether it wants a singleton, so any view must serve as one. */
  Kept forAnotherSdk(Dataset side) {
    View.Contents contents = contentsOf(side, false);
    return of(side, new Key(side.id(), contents, contents == View.Contents.LATEST_GROUP));
  }

  private Kept of(Dataset side, Key key) {
    return kept.computeIfAbsent(key, absent -> add(side, key));
  }

  /** A bounded view is read only when it is complete. */
  private static View.Contents contentsOf(Dataset side, boolean singleton) {
    if (Windowings.firesOnce(side)) {
      return View.Contents.ALL_ROWS;
    } else if (side.bounded()) {
      return singleton ? View.Contents.LAST_ROW : View.Contents.ALL_ROWS;
    }
    return singleton ? View.Contents.LATEST_ROW : View.Contents.LATEST_GROUP;
  }

  private Kept add(Dataset side, Key key) {
    View.Contents contents = key.contents();
    Windowing windowing = Windowings.closing(side);
    Node.Builder view =
        Node.newBuilder().setView(View.newBuilder().setWindowing(windowing).setContents(contents));
    Rows rows = job.graph.rowsForView(side);
    Placement writes = Placement.compiled(side.name(), "writes rows");
    boolean triggered =
        contents == View.Contents.LATEST_ROW || contents == View.Contents.LATEST_GROUP;
    Placement placement =
        Placement.inEngine(
            side.name(), triggered ? "latest pane kept as a side input" : "kept as a side input");
    int node;
    if (contents == View.Contents.LATEST_GROUP) {
      // A row with no key is in the one group of the empty key.
      int panes =
          new Groupings(
                  job,
                  side.name(),
                  key.dropsEmptyPanes() ? side.withoutEmptyPanes() : side,
                  Grouping.Reduction.ALL_VALUES,
                  Groupings.Values.ELEMENTS,
                  "gathers panes")
              .node;
      job.graph.addWrite(writes, rows, panes);
      node = job.graph.addNode(placement, view.addInputs(Output.newBuilder().setNode(panes)));
    } else {
      node = job.graph.addNode(placement, view);
      job.graph.addWrite(writes, rows, node);
    }
    return new Kept(node, rows, windowing.getAllowedLateness(), triggered);
  }
}
