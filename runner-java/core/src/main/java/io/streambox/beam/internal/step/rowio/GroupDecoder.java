package io.streambox.beam.internal.step.rowio;

import io.streambox.beam.internal.bundle.BundleReader;
import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.Page;
import io.streambox.beam.internal.engine.Pages;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.step.StageContext;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Makes the Iterable of a group's values from the row that a grouping emitted. The row's value is a
 * little-endian 32-bit count and then the encoded values, or only {@link #PAGED} for a large group.
 */
final class GroupDecoder {

  /**
   * In place of a count of values, this says that the values must be read from the engine in pages.
   */
  private static final int PAGED = -1;

  private final StageContext stage;
  private final Codec values;
  private final boolean hasMutableValues;

  GroupDecoder(StageContext stage, Codec values) {
    this.stage = stage;
    this.values = values;
    this.hasMutableValues = !values.isImmutable();
  }

  /**
   * Returns the values of the group in this row of the task's input number {@code input}. A small
   * group is copied out of the bundle, so user code may keep it. A large group is read from the
   * engine as it is iterated.
   */
  Iterable<?> decode(BundleReader bundle, int row, int input) {
    byte[] bytes = bundle.copyValue(row);
    int count = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).getInt();
    Engine engine = stage.engine();
    Task task = stage.task();
    Page first =
        count == PAGED ? engine.readGroup(task, input) : Page.only(bytes, Integer.BYTES, count);
    Pages pages = new Pages(engine, task, first);
    return hasMutableValues && count != PAGED
        ? EncodedValues.keepingValues(values, pages)
        : new EncodedValues(values, pages);
  }
}
