package io.streambox.beam.internal.codec;

import io.streambox.beam.internal.codegen.ClassCopy;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Tries a fast codec that handles only the usual values of a coder, and starts again with that
 * coder if the codec throws. Both write the same bytes, so either can read what the other wrote. A
 * value that is really at fault thus fails with the coder's own exception.
 *
 * <p>This class is a template for {@link ClassCopy}, so the JIT profiles each use of it separately.
 */
final class FallbackCodec extends Codec {
  /** After this many failures in a row, the fast codec is tried only once in as many values. */
  private static final int MAX_FAILURES = 32;

  private final Codec fast;
  private final Codec coder;

  /**
   * How many values in a row have gone to the coder. Threads race to update it, which affects only
   * how soon the fast codec is tried again.
   */
  private int failures;

  FallbackCodec(Codec fast, Codec coder) {
    this.fast = fast;
    this.coder = coder;
  }

  @Override
  public boolean isImmutable() {
    return coder.isImmutable();
  }

  @Override
  public void write(@Nullable Object value, ByteSink out) throws IOException {
    if (isWorthTrying()) {
      int start = out.size();
      try {
        fast.write(value, out);
        noteSuccess();
        return;
      } catch (Exception | LinkageError e) {
        out.truncate(start);
      }
    }
    failures++;
    coder.write(value, out);
  }

  @Override
  public @Nullable Object read(ByteSource in) throws IOException {
    if (isWorthTrying()) {
      int start = in.position();
      try {
        Object value = fast.read(in);
        noteSuccess();
        return value;
      } catch (Exception | LinkageError e) {
        in.seek(start);
      }
    }
    failures++;
    return coder.read(in);
  }

  private boolean isWorthTrying() {
    return failures < MAX_FAILURES || failures % MAX_FAILURES == 0;
  }

  /** Stores nothing in the usual case, so that threads can share this object's cache line. */
  private void noteSuccess() {
    if (failures != 0) {
      failures = 0;
    }
  }
}
