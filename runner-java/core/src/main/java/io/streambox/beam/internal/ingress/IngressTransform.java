package io.streambox.beam.internal.ingress;

import io.streambox.beam.internal.codec.ByteSource;
import io.streambox.beam.internal.codec.PackedRowCodec;
import io.streambox.beam.internal.proto.Ingress;
import java.io.IOException;
import org.apache.beam.sdk.io.Read;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.values.PBegin;
import org.apache.beam.sdk.values.PCollectionTuple;
import org.apache.beam.sdk.values.POutput;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TupleTag;
import org.apache.beam.sdk.values.TupleTagList;

/** The base class of StreamIO's transforms, which keeps their workings out of the public API. */
public abstract class IngressTransform<OutputT extends POutput>
    extends PTransform<PBegin, OutputT> {
  public static final Schema DEAD_LETTER_SCHEMA =
      Schema.builder()
          .addByteArrayField("record")
          .addStringField("reason")
          .addStringField("sender")
          .build();

  protected static final TupleTag<Row> ROWS = new TupleTag<>(IngressTransforms.ROWS_TAG);
  protected static final TupleTag<Row> DEAD_LETTERS =
      new TupleTag<>(IngressTransforms.DEAD_LETTERS_TAG);

  private final IngressSettings settings;

  protected IngressTransform(IngressSettings settings) {
    this.settings = settings;
  }

  protected final IngressSettings settings() {
    return settings;
  }

  /**
   * Applies the plain Beam transforms that any runner can run. The result has {@link #ROWS}, and
   * {@link #DEAD_LETTERS} too if the user has asked for those.
   */
  protected final PCollectionTuple expandToBeam(PBegin input) {
    Ingress ingress = settings.describe();
    TupleTagList others =
        ingress.getHasDeadLetters() ? TupleTagList.of(DEAD_LETTERS) : TupleTagList.empty();
    PCollectionTuple outputs =
        input
            .apply("Listen", Read.from(new IngressSource(ingress)))
            .apply(
                "Unpack", ParDo.of(new UnpackFn(settings.schema())).withOutputTags(ROWS, others));
    outputs.get(ROWS).setRowSchema(settings.schema());
    if (outputs.has(DEAD_LETTERS)) {
      outputs.get(DEAD_LETTERS).setRowSchema(DEAD_LETTER_SCHEMA);
    }
    return outputs;
  }

  /** Decodes the source's records, whose first byte is 0 for a row and 1 for a dead letter. */
  @SuppressWarnings("NullAway.Init") // The codecs are made in setup().
  static final class UnpackFn extends DoFn<byte[], Row> {
    private final Schema schema;
    private transient PackedRowCodec rows;
    private transient PackedRowCodec deadLetters;

    UnpackFn(Schema schema) {
      this.schema = schema;
    }

    @Setup
    public void setup() {
      rows = new PackedRowCodec(schema);
      deadLetters = new PackedRowCodec(DEAD_LETTER_SCHEMA);
    }

    @ProcessElement
    public void process(ProcessContext context) throws IOException {
      ByteSource record = new ByteSource(context.element(), 0);
      if (record.read() == 0) {
        context.output(rows.read(record));
      } else {
        context.output(DEAD_LETTERS, deadLetters.read(record));
      }
    }
  }
}
