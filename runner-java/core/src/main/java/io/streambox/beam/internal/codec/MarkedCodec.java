package io.streambox.beam.internal.codec;

import io.streambox.beam.internal.codegen.ClassCopy;
import io.streambox.beam.internal.profile.MarkedThread;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Calls another codec, and marks the thread as being in that codec meanwhile.
 *
 * <p>This class is a template for {@link ClassCopy#visible}, so it may use and override only what
 * is public.
 */
final class MarkedCodec extends Codec {
  private final int mark;
  private final Codec codec;

  MarkedCodec(int mark, Codec codec) {
    this.mark = mark;
    this.codec = codec;
  }

  @Override
  public boolean isImmutable() {
    return codec.isImmutable();
  }

  @Override
  public void write(@Nullable Object value, ByteSink out) throws IOException {
    int outer = MarkedThread.enter(mark);
    codec.write(value, out);
    MarkedThread.restore(outer);
  }

  @Override
  public void encode(@Nullable Object value, Field field) throws IOException {
    int outer = MarkedThread.enter(mark);
    codec.encode(value, field);
    MarkedThread.restore(outer);
  }

  @Override
  public @Nullable Object read(ByteSource in) throws IOException {
    int outer = MarkedThread.enter(mark);
    Object value = codec.read(in);
    MarkedThread.restore(outer);
    return value;
  }
}
