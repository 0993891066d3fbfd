package io.streambox.tests.support;

import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.ValueInSingleWindow;

/** Gathers a PCollection's elements in this JVM, with their metadata. Thread-safe. */
public final class Outputs<T> implements Serializable {
  private static final Map<UUID, Queue<ValueInSingleWindow<?>>> GATHERED =
      new ConcurrentHashMap<>();

  private final UUID id = UUID.randomUUID();

  private Outputs() {
    GATHERED.put(id, new ConcurrentLinkedQueue<>());
  }

  public static <T> Outputs<T> of(PCollection<T> collection) {
    Outputs<T> outputs = new Outputs<>();
    collection.apply("Gather " + collection.getName(), ParDo.of(new GatherFn<T>(outputs.id)));
    return outputs;
  }

  @SuppressWarnings("unchecked")
  public List<ValueInSingleWindow<T>> elements() {
    return GATHERED.get(id).stream().map(element -> (ValueInSingleWindow<T>) element).toList();
  }

  public List<T> values() {
    return elements().stream().map(ValueInSingleWindow::getValue).toList();
  }

  /** One line for each element, sorted, so that two runs can be compared. */
  public List<String> described() {
    return elements().stream()
        .map(
            e ->
                e.getValue()
                    + " at "
                    + e.getTimestamp().getMillis()
                    + " in "
                    + e.getWindow()
                    + " "
                    + e.getPaneInfo())
        .sorted()
        .toList();
  }

  private static final class GatherFn<T> extends DoFn<T, Void> {
    private final UUID id;

    GatherFn(UUID id) {
      this.id = id;
    }

    @ProcessElement
    public void process(ProcessContext context, BoundedWindow window) {
      GATHERED
          .get(id)
          .add(
              ValueInSingleWindow.of(
                  context.element(), context.timestamp(), window, context.pane()));
    }
  }
}
