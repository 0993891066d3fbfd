package io.streambox.beam.internal.files;

import java.util.Objects;
import org.apache.beam.sdk.coders.VarLongCoder;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.ValueState;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.values.KV;

/**
 * Assigns each chunk of a WriteFiles destination's encoded records to a file, by adding the file's
 * number to the chunk's key, and emits an end-of-file marker for each file but the last.
 *
 * <p>The destination's bytes are cut into files at fixed offsets, and a chunk goes to the file in
 * which its last byte falls. So the number of files depends only on the total size, and not on the
 * order of the chunks.
 */
public final class NumberFilesFn extends DoFn<KV<byte[], byte[]>, KV<byte[], byte[]>> {
  /** The id of the state that holds the destination's size so far, in bytes. */
  public static final String SIZE = "size";

  /** The size of a file, which is also the size at which Beam's WriteFiles cuts unbounded input. */
  private static final long FILE_BYTES = 64 << 20;

  @StateId(SIZE)
  @SuppressWarnings("unused")
  private final StateSpec<ValueState<Long>> sizeSpec = StateSpecs.value(VarLongCoder.of());

  @ProcessElement
  public void process(
      @Element KV<byte[], byte[]> chunk,
      @StateId(SIZE) ValueState<Long> size,
      OutputReceiver<KV<byte[], byte[]>> out) {
    long before = Objects.requireNonNullElse(size.read(), 0L);
    long after = before + Chunks.sizeOf(chunk.getValue());
    size.write(after);
    if (before > 0 && fileEndingAt(before) != fileEndingAt(after)) {
      out.output(KV.of(Chunks.inFile(chunk.getKey(), fileEndingAt(before)), Chunks.END_OF_FILE));
    }
    out.output(KV.of(Chunks.inFile(chunk.getKey(), fileEndingAt(after)), chunk.getValue()));
  }

  /** Returns the number of the file that holds the last of the first {@code size} bytes. */
  private static long fileEndingAt(long size) {
    return (size - 1) / FILE_BYTES;
  }
}
