package io.streambox.beam.internal.codec;

/** A key or value on its way into a row: one word if it is short, else bytes. Reused. */
public final class Field {
  public static final int INLINE_BYTES = Long.BYTES;

  private final ByteSink sink = new ByteSink();
  private long word;
  private int size;

  /** Sets a field of at most eight bytes. The rest of {@code word} must be zero. */
  void set(long word, int size) {
    this.word = word;
    this.size = size;
  }

  ByteSink begin() {
    sink.clear();
    return sink;
  }

  void end() {
    size = sink.size();
    if (size <= INLINE_BYTES) {
      word = size == 0 ? 0 : sink.wordAt(0) & (-1L >>> (Long.SIZE - Byte.SIZE * size));
    }
  }

  public int size() {
    return size;
  }

  /** The field, if it is at most {@link #INLINE_BYTES} long. */
  public long word() {
    return word;
  }

  /** The field, if it is longer. */
  public ByteSink bytes() {
    return sink;
  }
}
