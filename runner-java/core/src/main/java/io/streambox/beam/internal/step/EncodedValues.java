package io.streambox.beam.internal.step;

import io.streambox.beam.internal.codec.ByteSource;
import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.engine.Page;
import io.streambox.beam.internal.engine.Pages;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Values that stay encoded, and are decoded afresh by each iteration. */
final class EncodedValues implements Iterable<@Nullable Object> {
  private static final int MOST_SHOWN = 100;

  private final Codec codec;
  private final Pages pages;

  EncodedValues(Codec codec, Pages pages) {
    this.codec = codec;
    this.pages = pages;
  }

  @Override
  public Iterator<@Nullable Object> iterator() {
    return new Decoder();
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
    private Page page = pages.first();
    private ByteSource bytes = new ByteSource(page.bytes(), page.offset());
    private int remaining = page.count();

    @Override
    public boolean hasNext() {
      return remaining > 0 || !page.isLast();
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
      if (page.isLast()) {
        throw new NoSuchElementException();
      }
      page = pages.after(page);
      bytes = new ByteSource(page.bytes(), page.offset());
      remaining = page.count();
    }
  }
}
