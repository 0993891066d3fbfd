package io.streambox.beam.internal.step;

import io.streambox.beam.internal.codec.ByteSource;
import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.engine.Page;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.StringJoiner;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/** Values that stay encoded, and are decoded afresh by each iteration. */
final class EncodedValues implements Iterable<@Nullable Object> {
  private static final int MOST_SHOWN = 100;

  private final Codec codec;
  private final LongFunction<Page> pages;

  /** {@code pages} gives the page at a cursor. */
  EncodedValues(Codec codec, LongFunction<Page> pages) {
    this.codec = codec;
    this.pages = pages;
  }

  @Override
  public Iterator<@Nullable Object> iterator() {
    return new Decoder(pages.apply(0));
  }

  @Override
  public String toString() {
    StringJoiner text = new StringJoiner(", ", "[", "]");
    Iterator<?> values = iterator();
    for (int shown = 0; shown < MOST_SHOWN && values.hasNext(); shown++) {
      text.add(String.valueOf(values.next()));
    }
    return (values.hasNext() ? text.add("...") : text).toString();
  }

  private final class Decoder implements Iterator<@Nullable Object> {
    private ByteSource bytes;
    private int remaining;
    private long nextCursor;

    Decoder(Page page) {
      bytes = new ByteSource(page.bytes(), page.offset());
      remaining = page.count();
      nextCursor = page.nextCursor();
    }

    @Override
    public boolean hasNext() {
      return remaining > 0 || nextCursor != 0;
    }

    @Override
    public @Nullable Object next() {
      if (remaining == 0) {
        turnPage();
      }
      remaining--;
      try {
        return codec.read(bytes);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    private void turnPage() {
      if (nextCursor == 0) {
        throw new NoSuchElementException();
      }
      Decoder next = new Decoder(pages.apply(nextCursor));
      bytes = next.bytes;
      remaining = next.remaining;
      nextCursor = next.nextCursor;
    }
  }
}
