package io.streambox.tests.support;

import java.io.Serializable;
import java.util.List;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.SerializableCoder;
import org.apache.beam.sdk.io.Read;
import org.apache.beam.sdk.io.UnboundedSource;
import org.apache.beam.sdk.io.UnboundedSource.UnboundedReader;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.values.PBegin;
import org.apache.beam.sdk.values.PCollection;
import org.joda.time.Instant;

/** An unbounded source whose splits each play a script of records and watermarks. */
public final class ScriptedSource<T> extends UnboundedSource<T, UnboundedSource.CheckpointMark> {
  /** A record with its timestamp, or a watermark if the value is null. */
  public record Event<T>(T value, long millis) implements Serializable {}

  private static final long IDLE = Long.MAX_VALUE;

  private final Coder<T> coder;
  private final List<List<Event<T>>> scripts;

  private ScriptedSource(Coder<T> coder, List<List<Event<T>>> scripts) {
    this.coder = coder;
    this.scripts = scripts;
  }

  public static <T> PTransform<PBegin, PCollection<T>> read(
      Coder<T> coder, List<List<Event<T>>> scripts) {
    return Read.from(new ScriptedSource<>(coder, scripts));
  }

  public static <T> Event<T> at(long millis, T value) {
    return new Event<>(value, millis);
  }

  public static <T> Event<T> watermark(long millis) {
    return new Event<>(null, millis);
  }

  /** From here the split gives no more records, and never ends. */
  public static <T> Event<T> idle() {
    return watermark(IDLE);
  }

  @Override
  public List<ScriptedSource<T>> split(int desired, PipelineOptions options) {
    return scripts.stream().map(script -> new ScriptedSource<>(coder, List.of(script))).toList();
  }

  @Override
  public UnboundedReader<T> createReader(PipelineOptions options, CheckpointMark mark) {
    return new ScriptReader(
        mark == null ? new Position(0, BoundedWindow.TIMESTAMP_MIN_VALUE) : (Position) mark);
  }

  @Override
  public Coder<T> getOutputCoder() {
    return coder;
  }

  @Override
  @SuppressWarnings("unchecked")
  public Coder<CheckpointMark> getCheckpointMarkCoder() {
    return (Coder<CheckpointMark>) (Coder<?>) SerializableCoder.of(Position.class);
  }

  private record Position(int next, Instant watermark) implements CheckpointMark, Serializable {
    @Override
    public void finalizeCheckpoint() {}
  }

  /**
   * Runs out of records at each watermark, which makes any runner read the watermark at that point.
   */
  private final class ScriptReader extends UnboundedReader<T> {
    private final List<Event<T>> script = scripts.get(0);
    private int next;
    private Instant watermark;

    ScriptReader(Position position) {
      next = position.next();
      watermark = position.watermark();
    }

    @Override
    public boolean start() {
      return advance();
    }

    @Override
    public boolean advance() {
      if (next == script.size()) {
        watermark = BoundedWindow.TIMESTAMP_MAX_VALUE;
        return false;
      }
      if (script.get(next).millis() == IDLE) {
        return false;
      }
      if (script.get(next++).value() != null) {
        return true;
      }
      watermark = getCurrentTimestamp();
      return false;
    }

    @Override
    public T getCurrent() {
      return script.get(next - 1).value();
    }

    @Override
    public Instant getCurrentTimestamp() {
      return Instant.ofEpochMilli(script.get(next - 1).millis());
    }

    @Override
    public Instant getWatermark() {
      return watermark;
    }

    @Override
    public CheckpointMark getCheckpointMark() {
      return new Position(next, watermark);
    }

    @Override
    public UnboundedSource<T, ?> getCurrentSource() {
      return ScriptedSource.this;
    }

    @Override
    public void close() {}
  }
}
