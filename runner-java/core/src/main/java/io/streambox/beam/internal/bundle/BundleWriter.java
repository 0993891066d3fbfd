package io.streambox.beam.internal.bundle;

import static io.streambox.beam.internal.bundle.BundleLayout.HEADER_BYTES;
import static io.streambox.beam.internal.bundle.BundleLayout.ROW_BYTES;
import static io.streambox.beam.internal.bundle.BundleLayout.SPAN_BYTES;

import io.streambox.beam.internal.codec.ByteSink;
import io.streambox.beam.internal.codec.Field;
import io.streambox.beam.internal.engine.EncodedWindow;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * Writes rows straight into slabs of the engine's memory, and sends each slab as a bundle when it
 * is full. Rows grow from the front of a slab, and the arena, which holds long fields, grows from
 * the back. A span is a run of rows that share a window and a pane.
 *
 * <p>Slabs get larger while they keep filling, and smaller when they do not, so a slow stream does
 * not pin large slabs. For one thread.
 */
public final class BundleWriter {
  /** Provides empty slabs, and takes finished bundles. */
  public interface Target {
    ByteBuffer allocate(int bytes);

    void send(ByteBuffer bundle);
  }

  private static final int MIN_SLAB_BYTES = 1 << 10;
  private static final int MAX_BYTES_COPIED_BY_WORDS = 64;
  private static final ByteBuffer NO_SLAB = ByteBuffer.allocateDirect(0);

  private final Target target;
  private final SpanCodec spanCodec;
  private final int maxSlabBytes;

  /** The open slab's spans, in the bundle's layout. They are copied in after its last row. */
  private ByteBuffer spans = newSpans(1);

  /** The last span's pane and extras, as they are encoded. */
  private byte[] pane = new byte[0];

  /** The metadata that {@link #pane} was encoded from. */
  private @Nullable Metadata paneMetadata;

  /** A reference to the open slab's copy of {@link #pane}, or 0 if it has none. */
  private long paneReference;

  private int slabBytes = MIN_SLAB_BYTES;
  private ByteBuffer slab = NO_SLAB;
  private int rowsEnd;
  private int arenaBegin;

  /**
   * The bytes that are left for rows and their fields. It is zero when the next row must open a
   * span.
   */
  private int roomBytes;

  private Metadata metadata = Metadata.INITIAL;
  private boolean spanOpen;

  public BundleWriter(Target target, SpanCodec spanCodec, int maxSlabBytes) {
    this.target = target;
    this.spanCodec = spanCodec;
    this.maxSlabBytes = Math.max(maxSlabBytes, MIN_SLAB_BYTES);
  }

  /** Sets the metadata of the rows that follow. The span codec must be able to encode it. */
  public void setMetadata(Metadata next) {
    if (!next.equals(metadata)) {
      metadata = next;
      spanOpen = false;
      roomBytes = 0;
    }
  }

  public void append(long timestamp, Field key, Field value) throws IOException {
    if (roomBytes >= ROW_BYTES && Math.max(key.size(), value.size()) <= Field.INLINE_BYTES) {
      roomBytes -= ROW_BYTES;
      putRow(timestamp, key.size(), key.word(), value.size(), value.word());
    } else {
      appendWithArena(timestamp, key, value);
    }
  }

  /**
   * Appends rows that have no keys. Their values lie one after another, and end at the given
   * offsets. Each must be too long to be inline.
   */
  public void appendValues(int count, long[] timestamps, ByteSink values, int[] ends)
      throws IOException {
    int needed = count * ROW_BYTES + values.size();
    if (needed > roomBytes) {
      makeRoom(needed);
    }
    roomBytes -= needed;
    arenaBegin -= values.size();
    slab.put(arenaBegin, values.array(), 0, values.size());
    for (int i = 0, start = 0; i < count; start = ends[i++]) {
      long value = BundleLayout.reference(arenaBegin + start - rowsEnd, ends[i] - start);
      putRow(timestamps[i], /* keySize= */ 0, /* key= */ 0, BundleLayout.IN_ARENA, value);
    }
  }

  private void appendWithArena(long timestamp, Field key, Field value) throws IOException {
    long needed = ROW_BYTES + arenaBytes(key) + arenaBytes(value);
    if (needed > roomBytes) {
      makeRoom(needed);
    }
    roomBytes -= (int) needed;
    putRow(timestamp, sizeCode(key), storeField(key), sizeCode(value), storeField(value));
  }

  private void putRow(long timestamp, int keySize, long key, int valueSize, long value) {
    ByteBuffer bundle = slab;
    int row = rowsEnd;
    rowsEnd = row + ROW_BYTES;
    bundle.putLong(row + BundleLayout.ROW_VALUE, value);
    bundle.putLong(row + BundleLayout.ROW_KEY, key);
    bundle.putLong(
        row,
        timestamp << BundleLayout.TIMESTAMP_SHIFT
            | keySize << BundleLayout.KEY_SIZE_SHIFT
            | valueSize);
  }

  private static int sizeCode(Field field) {
    return field.size() <= Field.INLINE_BYTES ? field.size() : BundleLayout.IN_ARENA;
  }

  /**
   * Returns the space that a field takes in the arena. It is rounded up to whole words, so that a
   * short field can be copied a word at a time.
   */
  private static long arenaBytes(Field field) {
    return field.size() <= Field.INLINE_BYTES ? 0 : (field.size() + 7L) & ~7L;
  }

  /**
   * Returns the row's word for a field. That is the field itself if it fits, and otherwise a
   * reference to a copy that this method makes in the arena.
   */
  private long storeField(Field field) {
    int size = field.size();
    if (size <= Field.INLINE_BYTES) {
      return field.word();
    }
    arenaBegin -= (int) arenaBytes(field);
    if (size <= MAX_BYTES_COPIED_BY_WORDS) {
      for (int offset = 0; offset < size; offset += Long.BYTES) {
        slab.putLong(arenaBegin + offset, field.bytes().wordAt(offset));
      }
    } else {
      slab.put(arenaBegin, field.bytes().array(), 0, size);
    }
    // A row's reference counts from that row, whereas a span's counts from the start of the bundle.
    return BundleLayout.reference(arenaBegin - rowsEnd, size);
  }

  /**
   * Opens a span for the next row, in a new slab if the current slab cannot hold both the span and
   * the row.
   */
  private void makeRoom(long rowBytes) throws IOException {
    EncodedWindow window = spanCodec.encodeWindow(metadata.window());
    if (paneMetadata == null || !metadata.differsOnlyInWindows(paneMetadata)) {
      pane = SpanCodec.encodePane(metadata);
      paneMetadata = metadata;
      paneReference = 0;
    }
    long needed = rowBytes + SPAN_BYTES + window.bytes().length + pane.length;
    // If a span is already open, this method was called because the slab has no room for the row.
    if (spanOpen || needed > unusedBytes()) {
      if (spans.position() > 0) {
        slabBytes = Math.min(2 * slabBytes, maxSlabBytes);
        send();
      }
      if (HEADER_BYTES + needed > BundleLayout.MAX_BYTES) {
        throw new IllegalArgumentException("An encoded record is over the limit of 1 GiB");
      }
      slab = target.allocate(Math.max(slabBytes, HEADER_BYTES + (int) needed));
      rowsEnd = HEADER_BYTES;
      arenaBegin = slab.capacity();
      paneReference = 0;
    }
    addSpan(window);
    spanOpen = true;
    roomBytes = unusedBytes();
  }

  private void addSpan(EncodedWindow window) {
    if (!spans.hasRemaining()) {
      spans = newSpans(2 * spans.position() / SPAN_BYTES).put(spans.flip());
    }
    int offset = spans.position();
    spans.position(offset + SPAN_BYTES);
    spans.putInt(offset + BundleLayout.SPAN_FIRST_ROW, rowCount());
    spans.putInt(offset + BundleLayout.SPAN_WINDOW_KIND, window.kind());
    spans.putLong(offset + BundleLayout.SPAN_WINDOW_START, window.start());
    spans.putLong(offset + BundleLayout.SPAN_WINDOW_MAX_TIMESTAMP, window.maxTimestamp());
    spans.putLong(offset + BundleLayout.SPAN_WINDOW_BYTES, store(window.bytes()));
    if (paneReference == 0) {
      paneReference = store(pane);
    }
    spans.putLong(offset + BundleLayout.SPAN_PANE_BYTES, paneReference);
  }

  private static ByteBuffer newSpans(int count) {
    return ByteBuffer.allocate(count * SPAN_BYTES).order(ByteOrder.LITTLE_ENDIAN);
  }

  private int rowCount() {
    return (rowsEnd - HEADER_BYTES) / ROW_BYTES;
  }

  private int unusedBytes() {
    return arenaBegin - rowsEnd - spans.position();
  }

  /** Copies bytes to the arena, and returns a reference to them. */
  private long store(byte[] bytes) {
    arenaBegin -= bytes.length;
    slab.put(arenaBegin, bytes);
    return BundleLayout.reference(arenaBegin, bytes.length);
  }

  /** Sends the rows written so far, if there are any. */
  public void flush() {
    if (spans.position() == 0) {
      return;
    }
    if (unusedBytes() > slab.capacity() / 4 * 3) {
      slabBytes = Math.max(slabBytes / 2, MIN_SLAB_BYTES);
    }
    send();
  }

  private void send() {
    ByteBuffer bundle = slab;
    bundle.putInt(BundleLayout.ROW_COUNT, rowCount());
    bundle.putInt(BundleLayout.SPAN_COUNT, spans.position() / SPAN_BYTES);
    bundle.put(rowsEnd, spans, 0, spans.position());
    // Drop the slab first, because the engine owns its memory from here on, even if sending throws.
    slab = NO_SLAB;
    spans.clear();
    spanOpen = false;
    rowsEnd = arenaBegin = roomBytes = 0;
    target.send(bundle);
  }
}
