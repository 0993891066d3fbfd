package io.streambox.tests.parity;

import java.io.Serializable;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.SerializableCoder;
import org.apache.beam.sdk.coders.StringUtf8Coder;
import org.apache.beam.sdk.io.UnboundedSource;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.joda.time.Instant;

/** The {@link Events} as an unbounded source. It can be resumed, has no late events, and ends. */
final class EventStream extends UnboundedSource<String, EventStream.Mark> {
  private static final int SPLITS = 4;
  private static final int BURST = 100;

  /** The id of the next event to read. */
  record Mark(int next) implements CheckpointMark, Serializable {
    @Override
    public void finalizeCheckpoint() {}
  }

  /** This split reads the event with this id, and then every {@code stride}th event after it. */
  private final int first;

  private final int stride;

  EventStream() {
    this(0, 1);
  }

  private EventStream(int first, int stride) {
    this.first = first;
    this.stride = stride;
  }

  @Override
  public List<EventStream> split(int desired, PipelineOptions options) {
    return stride > 1
        ? List.of(this)
        : IntStream.range(0, SPLITS).mapToObj(split -> new EventStream(split, SPLITS)).toList();
  }

  @Override
  public UnboundedReader<String> createReader(PipelineOptions options, Mark mark) {
    return new Reader(mark == null ? first : mark.next());
  }

  @Override
  public Coder<Mark> getCheckpointMarkCoder() {
    return SerializableCoder.of(Mark.class);
  }

  @Override
  public Coder<String> getOutputCoder() {
    return StringUtf8Coder.of();
  }

  private final class Reader extends UnboundedReader<String> {
    private int next;
    private int polls;
    private String current;

    Reader(int next) {
      this.next = next;
    }

    @Override
    public boolean start() {
      return advance();
    }

    /**
     * The reader reports no record after each burst, so that windows close while the stream goes
     * on.
     */
    @Override
    public boolean advance() {
      if (next >= Events.COUNT || ++polls % BURST == 0) {
        return false;
      }
      current = Events.ALL.get(next);
      next += stride;
      return true;
    }

    @Override
    public String getCurrent() {
      return current;
    }

    @Override
    public Instant getCurrentTimestamp() {
      return Events.time(current);
    }

    @Override
    public Instant getWatermark() {
      return next < Events.COUNT ? Events.watermarkBefore(next) : BoundedWindow.TIMESTAMP_MAX_VALUE;
    }

    @Override
    public Mark getCheckpointMark() {
      return new Mark(next);
    }

    @Override
    public EventStream getCurrentSource() {
      return EventStream.this;
    }

    @Override
    public void close() {}
  }
}
