package io.streambox.beam.internal.codec;

/**
 * An encoded key or value that is about to be written to a row. An encoding of up to eight bytes is
 * held as one word, and a longer one as bytes. One object is reused for all of a writer's rows.
 */
public final class Field {
  public static final int INLINE_BYTES = Long.BYTES;

  private final ByteSink sink = new ByteSink();
  private long word;
  private int size;

  /** Sets a field of at most eight bytes. The rest of {@code word} must be zero. */
  public void set(long word, int size) {
    this.word = word;
    this.size = size;
  }

  /** Sets a field of any size to a copy of some bytes. */
  public void set(byte[] bytes, int offset, int size) {
    begin().write(bytes, offset, size);
    end();
  }

  /** Returns an empty sink for the encoding. Call {@link #end} once it is written. */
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

  /** Returns the encoding, if it is at most {@link #INLINE_BYTES} long. */
  public long word() {
    return word;
  }

  /** Returns the encoding, if it is longer than {@link #INLINE_BYTES}. */
  public ByteSink bytes() {
    return sink;
  }
}
