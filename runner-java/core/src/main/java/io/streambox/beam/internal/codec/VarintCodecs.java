package io.streambox.beam.internal.codec;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The wire encodings of integer and void keys, built without a loop or a branch on their size. */
final class VarintCodecs {
  private static final int LONGEST_INLINE_BITS = 7 * Field.INLINE_BYTES;

  /** VarLongCoder. */
  static final Codec LONG =
      new Codec() {
        @Override
        public void write(@Nullable Object value, ByteSink out) throws IOException {
          out.writeVarint((Long) notNull(value, "Long"));
        }

        @Override
        public Object read(ByteSource in) throws IOException {
          return in.readVarint();
        }

        @Override
        public void encode(@Nullable Object value, Field field) throws IOException {
          long number = (Long) notNull(value, "Long");
          if (number >>> LONGEST_INLINE_BITS == 0) {
            int size = sizeOf(number);
            field.set(spread(number, size), size);
          } else {
            field.begin().writeVarint(number);
            field.end();
          }
        }
      };

  /** VarIntCoder behind a length prefix. */
  static final Codec PREFIXED_INTEGER =
      new Codec() {
        @Override
        public void write(@Nullable Object value, ByteSink out) throws IOException {
          long number = Integer.toUnsignedLong((Integer) notNull(value, "Integer"));
          out.write(sizeOf(number));
          out.writeVarint(number);
        }

        @Override
        public Object read(ByteSource in) throws IOException {
          in.readVarint();
          return (int) in.readVarint();
        }

        @Override
        public void encode(@Nullable Object value, Field field) throws IOException {
          long number = Integer.toUnsignedLong((Integer) notNull(value, "Integer"));
          int size = sizeOf(number);
          field.set(spread(number, size) << Byte.SIZE | size, size + 1);
        }
      };

  /** VoidCoder behind a length prefix: the key of every global combine. */
  static final Codec PREFIXED_VOID =
      new Codec() {
        @Override
        public void write(@Nullable Object value, ByteSink out) {
          out.write(0);
        }

        @Override
        public @Nullable Object read(ByteSource in) throws IOException {
          in.readVarint();
          return null;
        }

        @Override
        public void encode(@Nullable Object value, Field field) {
          field.set(0, 1);
        }
      };

  private VarintCodecs() {}

  private static int sizeOf(long number) {
    return (Long.SIZE + 6 - Long.numberOfLeadingZeros(number | 1)) / 7;
  }

  /** Moves each seven bits into a byte, and marks every byte but the last as continued. */
  private static long spread(long number, int size) {
    long bits = (number & 0x0fffffffL) | (number & 0x00fffffff0000000L) << 4;
    bits = (bits & 0x00003fff00003fffL) | (bits & 0x0fffc0000fffc000L) << 2;
    bits = (bits & 0x007f007f007f007fL) | (bits & 0x3f803f803f803f80L) << 1;
    return bits | (0x8080808080808080L & ((1L << (Byte.SIZE * (size - 1))) - 1));
  }
}
