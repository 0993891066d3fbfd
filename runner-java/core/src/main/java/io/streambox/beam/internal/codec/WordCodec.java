package io.streambox.beam.internal.codec;

import java.io.EOFException;
import org.apache.beam.sdk.coders.CoderException;
import org.jspecify.annotations.Nullable;

/** Encodes a number as one 64-bit word, which is the form that the engine's aggregates work on. */
public abstract class WordCodec extends Codec {
  public static final WordCodec LONG =
      new WordCodec() {
        @Override
        long toWord(@Nullable Object value) throws CoderException {
          return (Long) notNull(value, "Long");
        }

        @Override
        Object fromWord(long word) {
          return word;
        }
      };

  /**
   * The codec for ints. The engine sums them in 64 bits. Decoding keeps the low 32 bits, so the
   * result overflows just as a sum of ints would.
   */
  public static final WordCodec INTEGER =
      new WordCodec() {
        @Override
        long toWord(@Nullable Object value) throws CoderException {
          return (Integer) notNull(value, "Integer");
        }

        @Override
        Object fromWord(long word) {
          return (int) word;
        }
      };

  /**
   * The codec for the minimum or maximum of ints. Over no values the engine's result is the largest
   * or smallest long, which is clamped to the range of an int.
   */
  public static final WordCodec CLAMPED_INTEGER =
      new WordCodec() {
        @Override
        long toWord(@Nullable Object value) throws CoderException {
          return INTEGER.toWord(value);
        }

        @Override
        Object fromWord(long word) {
          return (int) Math.max(Integer.MIN_VALUE, Math.min(word, Integer.MAX_VALUE));
        }
      };

  /** The codec for doubles. It accepts any Number, as Beam's Mean does. */
  public static final WordCodec DOUBLE =
      new WordCodec() {
        @Override
        long toWord(@Nullable Object value) throws CoderException {
          return Double.doubleToRawLongBits(((Number) notNull(value, "Double")).doubleValue());
        }

        @Override
        Object fromWord(long word) {
          return Double.longBitsToDouble(word);
        }
      };

  /** Writes 1 for any value, so that the engine's sum is a count. */
  public static final WordCodec ONE =
      new WordCodec() {
        @Override
        long toWord(@Nullable Object value) {
          return 1;
        }

        @Override
        Object fromWord(long word) {
          return word;
        }
      };

  abstract long toWord(@Nullable Object value) throws CoderException;

  abstract Object fromWord(long word);

  @Override
  public final boolean isImmutable() {
    return true;
  }

  @Override
  public final void write(@Nullable Object value, ByteSink out) throws CoderException {
    out.writeWord(toWord(value));
  }

  @Override
  public final Object read(ByteSource in) throws EOFException {
    return fromWord(in.readWord());
  }

  @Override
  public final void encode(@Nullable Object value, Field field) throws CoderException {
    field.set(toWord(value), Long.BYTES);
  }
}
