package io.streambox.beam.transforms;

import io.streambox.beam.internal.ingress.IngressSettings;
import io.streambox.beam.internal.ingress.IngressTransform;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.values.PBegin;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionTuple;
import org.apache.beam.sdk.values.PInput;
import org.apache.beam.sdk.values.POutput;
import org.apache.beam.sdk.values.PValue;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TupleTag;
import org.joda.time.Duration;

/**
 * Reads rows and watermarks from {@code streambox-send}, or from programs that use the sender
 * library: {@code pipeline.apply(StreamIO.read("shm://clicks", schema).withSenders(4))}.
 *
 * <p>The job listens for senders, and its input ends when every sender has finished. If the job
 * restarts from a checkpoint, {@code streambox-send} replays the records that came after the
 * checkpoint, so each record counts once. See docs/ingress.md.
 */
public final class StreamIO {
  /**
   * The schema of a dead letter: the unreadable record as it was sent, the reason, and the name of
   * its sender.
   */
  public static final Schema DEAD_LETTER_SCHEMA = IngressTransform.DEAD_LETTER_SCHEMA;

  private StreamIO() {}

  /**
   * Listens for senders of rows.
   *
   * @param address {@code shm://NAME}, {@code tcp://HOST:PORT} or {@code rdma://HOST:PORT}
   * @param schema the rows' schema, whose fields may be integers, booleans, DATETIMEs, floats,
   *     doubles, strings and bytes
   */
  public static Read read(String address, Schema schema) {
    return new Read(IngressSettings.of(address, schema));
  }

  /** Gives an unbounded collection of rows. A record that cannot be read as a row fails the job. */
  public static final class Read extends IngressTransform<PCollection<Row>> {
    private Read(IngressSettings settings) {
      super(settings);
    }

    /**
     * Sets how many senders to wait for, which is 1 by default. The source's watermark is the
     * minimum of the senders' watermarks.
     */
    public Read withSenders(int senders) {
      return new Read(settings().withSenders(senders));
    }

    /**
     * Names the field that holds a row's timestamp. It must be a DATETIME, or an INT64 of
     * milliseconds since 1970, and must not be nullable. The default is the first DATETIME that is
     * not nullable.
     */
    public Read withTimestampField(String name) {
      return new Read(settings().withTimestampField(name));
    }

    /** Also advances each sender's watermark to its latest timestamp minus this delay. */
    public Read withMaxDelay(Duration delay) {
      return new Read(settings().withMaxDelay(delay));
    }

    /**
     * Sets the unit of a DATETIME that text or protobuf gives as a number, counted from the Unix
     * epoch. By default the unit is milliseconds, and a number that looks like anything else, such
     * as seconds or a spreadsheet's date, is refused.
     */
    public Read withEpochUnit(TimeUnit unit) {
      return new Read(settings().withEpochUnit(unit));
    }

    /**
     * Sets the decimal separator of numbers in text, {@code '.'} or {@code ','}. The other
     * character may then separate thousands. By default either is accepted, and an ambiguous number
     * is refused.
     */
    public Read withDecimalSeparator(char separator) {
      return new Read(settings().withDecimalSeparator(separator));
    }

    /**
     * Names nullable fields that text input may lack even when it has columns or keys that are not
     * in the schema. By default that is refused, since an unknown column may be the missing field
     * under another name.
     */
    public Read withOptionalFields(String... names) {
      return new Read(settings().withOptionalFields(List.of(names)));
    }

    /**
     * Sets an integer field's type in the senders' protobuf message, such as {@code "sint64"} or
     * {@code "fixed32"}. By default the field is read as {@code int32}, {@code int64}, {@code
     * sfixed32} or {@code sfixed64}.
     */
    public Read withProtobufType(String field, String type) {
      return new Read(settings().withProtobufType(field, type));
    }

    /**
     * Sets how long a lost sender has to reconnect under the same name. By default the job fails at
     * once.
     */
    public Read withGracePeriod(Duration period) {
      return new Read(settings().withGracePeriod(period));
    }

    /** Sends bad records to a second output instead of failing the job. Call this method last. */
    public ReadWithDeadLetters withDeadLetters() {
      return new ReadWithDeadLetters(settings().withDeadLetters());
    }

    @Override
    public PCollection<Row> expand(PBegin input) {
      return expandToBeam(input).get(ROWS);
    }
  }

  /** Gives rows and dead letters. */
  public static final class ReadWithDeadLetters extends IngressTransform<Result> {
    private ReadWithDeadLetters(IngressSettings settings) {
      super(settings);
    }

    @Override
    public Result expand(PBegin input) {
      PCollectionTuple outputs = expandToBeam(input);
      return new Result(outputs, outputs.get(ROWS), outputs.get(DEAD_LETTERS));
    }
  }

  /** The outputs of {@link ReadWithDeadLetters}. */
  public static final class Result implements POutput {
    private final PCollectionTuple outputs;
    private final PCollection<Row> rows;
    private final PCollection<Row> deadLetters;

    private Result(PCollectionTuple outputs, PCollection<Row> rows, PCollection<Row> deadLetters) {
      this.outputs = outputs;
      this.rows = rows;
      this.deadLetters = deadLetters;
    }

    public PCollection<Row> rows() {
      return rows;
    }

    /**
     * Returns the bad records, with {@link #DEAD_LETTER_SCHEMA}. Each one's timestamp is the
     * source's watermark when it arrived.
     */
    public PCollection<Row> deadLetters() {
      return deadLetters;
    }

    @Override
    public Pipeline getPipeline() {
      return outputs.getPipeline();
    }

    @Override
    public Map<TupleTag<?>, PValue> expand() {
      return outputs.expand();
    }

    @Override
    public void finishSpecifyingOutput(String name, PInput input, PTransform<?, ?> transform) {}
  }
}
