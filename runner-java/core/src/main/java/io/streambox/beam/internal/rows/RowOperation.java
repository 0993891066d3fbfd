package io.streambox.beam.internal.rows;

import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;

/**
 * A transform of Beam Rows whose field names have been resolved against its input's schema. It is
 * serialised whole into the pipeline's proto, so that the planner can have the engine run it
 * instead of its expansion.
 */
public abstract class RowOperation extends PTransform<PCollection<Row>, PCollection<Row>> {
  private Schema outputSchema = Schema.of();

  /** Returns the schema of the output. It is known only once the transform has been applied. */
  public final Schema outputSchema() {
    return outputSchema;
  }

  @Override
  public final PCollection<Row> expand(PCollection<Row> rows) {
    PCollection<Row> output = inPlainBeam(rows);
    outputSchema = output.getSchema();
    return output;
  }

  /** Expands the transform into standard Beam transforms, which any runner can run. */
  abstract PCollection<Row> inPlainBeam(PCollection<Row> rows);
}
