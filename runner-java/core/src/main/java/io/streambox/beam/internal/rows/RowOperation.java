package io.streambox.beam.internal.rows;

import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;

/** A transform that travels whole in the pipeline's proto, for the translator to look at. */
public abstract class RowOperation extends PTransform<PCollection<Row>, PCollection<Row>> {
  private Schema outputSchema = Schema.of();

  /** Once it has been applied. */
  public final Schema outputSchema() {
    return outputSchema;
  }

  @Override
  public final PCollection<Row> expand(PCollection<Row> rows) {
    PCollection<Row> output = inPlainBeam(rows);
    outputSchema = output.getSchema();
    return output;
  }

  abstract PCollection<Row> inPlainBeam(PCollection<Row> rows);
}
