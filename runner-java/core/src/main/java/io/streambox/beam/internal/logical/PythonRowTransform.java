package io.streambox.beam.internal.logical;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A filter, projection or aggregation of rows that our Python package has recognised. Its native
 * form depends on where its input comes from, so the optimizer makes that, or takes the expansion.
 *
 * @param description what the transform computes, or why the package cannot say. It must not be
 *     changed.
 * @param toObjects a ParDo that turns the native form's rows into the objects that the expansion
 *     makes. It is null if the transform has no native form, or only passes objects on.
 * @param outputs there are several only if the transform has no native form
 */
public record PythonRowTransform(
    String name,
    JsonNode description,
    @Nullable SdkFunction toObjects,
    List<Operator> expansion,
    Edge input,
    List<Edge> outputs)
    implements Operator {
  public PythonRowTransform {
    expansion = List.copyOf(expansion);
    outputs = List.copyOf(outputs);
  }

  @Override
  public List<Edge> inputs() {
    return List.of(input);
  }

  public Edge output() {
    return outputs.get(0);
  }
}
