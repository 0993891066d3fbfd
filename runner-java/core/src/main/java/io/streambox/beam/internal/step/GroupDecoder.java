package io.streambox.beam.internal.step;

import io.streambox.beam.internal.bundle.BundleReader;
import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.EngineException;
import io.streambox.beam.internal.engine.Page;
import io.streambox.beam.internal.engine.Task;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Makes the Iterable of a group's values. See docs/formats.md for the row. */
final class GroupDecoder {
  private static final int PAGED = -1;

  private final StageContext stage;
  private final Codec values;

  GroupDecoder(StageContext stage, Codec values) {
    this.stage = stage;
    this.values = values;
  }

  /** A small group is copied, so user code may keep it. A large one is read from the engine. */
  Iterable<?> decode(BundleReader bundle, int row, int input) {
    byte[] bytes = bundle.copyValue(row);
    int count = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).getInt();
    if (count != PAGED) {
      Page page = new Page(bytes, Integer.BYTES, count, 0);
      return new EncodedValues(values, cursor -> page);
    }
    Engine engine = stage.engine();
    Task task = stage.task();
    return new EncodedValues(
        values,
        cursor -> {
          try {
            return engine.readGroup(task, input, cursor);
          } catch (EngineException e) {
            throw new IllegalStateException(
                "The values of a group over 1 MiB can be read only until its bundle finishes", e);
          }
        });
  }
}
