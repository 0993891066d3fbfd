package io.streambox.beam.internal.fnapi;

import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.bundle.RowCursor;
import io.streambox.beam.internal.codec.ByteSink;
import io.streambox.beam.internal.codec.ByteSource;
import io.streambox.beam.internal.engine.Task;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.apache.beam.sdk.coders.BigEndianIntegerCoder;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.transforms.windowing.PaneInfo;
import org.apache.beam.sdk.util.VarInt;
import org.jspecify.annotations.Nullable;

/**
 * Encodes the records of a stateful stage by column, for a harness that has our Python package.
 * Python decodes a column several times faster than it does whole elements, and decodes a key only
 * once for each run of records that share it. docs/dev/formats.md gives the encoding. Only the
 * task's thread may use this class.
 */
final class RecordColumns {
  /** The annotation of an input transform whose elements come this way. */
  static final String ANNOTATION = "streambox:columns:v1";

  private static final long MICROS_PER_MILLI = 1000;

  private RecordColumns() {}

  @SuppressWarnings("unchecked")
  static byte[] encode(Task.Input input, StageDescription.Keyed keyed) throws IOException {
    Coder<BoundedWindow> windowCoder = (Coder<BoundedWindow>) keyed.wireWindows();
    ByteSink out = new ByteSink();
    ByteSink values = new ByteSink();
    Runs keys = new Runs();
    Runs windowsAndPanes = new Runs();
    ByteSink windowAndPane = new ByteSink();
    Metadata metadata = null;
    // The first column is the timestamps, as a byte array.
    VarInt.encode((long) input.rowCount() * Long.BYTES, out);
    for (RowCursor rows = new RowCursor(List.of(input), keyed.spans()); rows.advance(); ) {
      out.writeWord(rows.timestamp() * MICROS_PER_MILLI);
      if (!rows.metadata().equals(metadata)) {
        metadata = rows.metadata();
        windowAndPane.clear();
        windowCoder.encode(metadata.onlyWindow(), windowAndPane);
        PaneInfo.PaneInfoCoder.INSTANCE.encode(metadata.pane(), windowAndPane);
        windowsAndPanes.start(windowAndPane.toByteArray());
      }
      windowsAndPanes.count();
      ByteSource source = rows.key();
      byte[] key = new byte[source.available()];
      source.readNBytes(key, 0, key.length);
      if (!Arrays.equals(key, keys.current)) {
        keys.start(key);
      }
      keys.count();
      values.write(rows.copyValue());
    }
    keys.writeTo(out);
    windowsAndPanes.writeTo(out);
    writeIterable(input.rowCount(), values, out);
    return out.toByteArray();
  }

  private static void writeIterable(int count, ByteSink elements, ByteSink out) throws IOException {
    BigEndianIntegerCoder.of().encode(count, out);
    out.write(elements.array(), 0, elements.size());
  }

  /** A column in which each value is followed by the number of consecutive records that have it. */
  private static final class Runs {
    private final ByteSink ended = new ByteSink();
    private int endedCount;
    private byte @Nullable [] current;
    private int length;

    void start(byte[] value) throws IOException {
      end();
      current = value;
    }

    void count() {
      length++;
    }

    void writeTo(ByteSink out) throws IOException {
      end();
      writeIterable(endedCount, ended, out);
    }

    private void end() throws IOException {
      if (current != null) {
        ended.write(current);
        VarInt.encode(length, ended);
        endedCount++;
        length = 0;
      }
    }
  }
}
