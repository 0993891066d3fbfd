package io.streambox.beam.internal.codec;

import org.apache.avro.Conversion;
import org.apache.avro.LogicalTypes;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.specific.SpecificRecordBase;

/** A record as Avro's compiler generates them, with a conversion for its time. */
public final class Click extends SpecificRecordBase {
  public static final Schema SCHEMA$ =
      SchemaBuilder.record("Click")
          .namespace(Click.class.getPackageName())
          .fields()
          .requiredString("page")
          .optionalLong("user")
          .name("time")
          .type(LogicalTypes.timestampMillis().addToSchema(Schema.create(Schema.Type.LONG)))
          .noDefault()
          .name("scores")
          .type()
          .array()
          .items()
          .intType()
          .noDefault()
          .endRecord();

  private final Object[] values = new Object[4];

  @Override
  public Schema getSchema() {
    return SCHEMA$;
  }

  @Override
  public Object get(int field) {
    return values[field];
  }

  @Override
  public void put(int field, Object value) {
    values[field] = value;
  }

  @Override
  public Conversion<?> getConversion(int field) {
    return field == 2 ? new TimeConversions.TimestampMillisConversion() : null;
  }
}
