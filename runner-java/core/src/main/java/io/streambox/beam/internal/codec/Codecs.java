package io.streambox.beam.internal.codec;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.apache.beam.sdk.coders.BigEndianIntegerCoder;
import org.apache.beam.sdk.coders.BigEndianLongCoder;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.DoubleCoder;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.coders.LengthPrefixCoder;
import org.apache.beam.sdk.coders.StringUtf8Coder;
import org.apache.beam.sdk.coders.VarIntCoder;
import org.apache.beam.sdk.coders.VarLongCoder;
import org.apache.beam.sdk.coders.VoidCoder;
import org.apache.beam.sdk.transforms.join.UnionCoder;
import org.jspecify.annotations.Nullable;

/**
 * Picks the codec for a coder. Faster code replaces only Beam's own coder classes, and never a
 * subclass of them.
 */
public final class Codecs {
  /** Writes no bytes, and reads null. */
  public static final Codec NOTHING =
      new Codec() {
        @Override
        public boolean isImmutable() {
          return true;
        }

        @Override
        public void write(@Nullable Object value, ByteSink out) {}

        @Override
        public @Nullable Object read(ByteSource in) {
          return null;
        }

        @Override
        public void encode(@Nullable Object value, Field field) {
          field.set(0, 0);
        }
      };

  private Codecs() {}

  /**
   * Returns a codec that writes exactly what {@code wireCoder} writes in the nested context. Keys
   * are compared as bytes, so a compiled stage and an SDK harness must encode a key to the same
   * bytes.
   */
  public static Codec forKey(Coder<?> wireCoder) {
    Class<?> type = wireCoder.getClass();
    if (type == VarLongCoder.class) {
      return VarintCodecs.LONG;
    } else if (type == StringUtf8Coder.class) {
      return StringCodec.INSTANCE;
    } else if (wireCoder instanceof LengthPrefixCoder<?> prefixed
        && prefixed.getValueCoder().getClass() == VarIntCoder.class) {
      return VarintCodecs.PREFIXED_INTEGER;
    } else if (wireCoder instanceof LengthPrefixCoder<?> prefixed
        && prefixed.getValueCoder().getClass() == VoidCoder.class) {
      return VarintCodecs.PREFIXED_VOID;
    } else if (type == LengthPrefixCoder.class) {
      return new PrefixedCodec((LengthPrefixCoder<?>) wireCoder);
    } else if (type == UnionCoder.class) {
      return new UnionCodec((UnionCoder) wireCoder);
    } else if (wireCoder instanceof KvCoder<?, ?> kv) {
      return new KvCodec(forKey(kv.getKeyCoder()), forKey(kv.getValueCoder()));
    }
    return new CoderCodec(wireCoder);
  }

  /**
   * Returns the fastest codec that decodes to the same values as {@code coder}. Its bytes may
   * differ from the coder's.
   */
  public static Codec forValue(Coder<?> coder) {
    Class<?> type = coder.getClass();
    if (type == VarLongCoder.class || type == BigEndianLongCoder.class) {
      return WordCodec.LONG;
    } else if (type == VarIntCoder.class || type == BigEndianIntegerCoder.class) {
      return WordCodec.INTEGER;
    } else if (type == DoubleCoder.class) {
      return WordCodec.DOUBLE;
    } else if (type == StringUtf8Coder.class) {
      return StringCodec.INSTANCE;
    } else if (type == VoidCoder.class) {
      return NOTHING;
    } else if (type == UnionCoder.class) {
      return new UnionCodec((UnionCoder) coder);
    } else if (coder instanceof KvCoder<?, ?> kv) {
      return new KvCodec(forValue(kv.getKeyCoder()), forValue(kv.getValueCoder()));
    }
    return new CoderCodec(coder);
  }

  /** Returns a codec for a list as the engine writes it: a 32-bit count, and then the elements. */
  public static Codec listOf(Codec elements) {
    return new Codec() {
      @Override
      public void write(@Nullable Object value, ByteSink out) throws IOException {
        Collection<?> list = (Collection<?>) notNull(value, "List");
        out.writeInt(list.size());
        for (Object element : list) {
          elements.write(element, out);
        }
      }

      @Override
      public Object read(ByteSource in) throws IOException {
        int count = in.readInt();
        List<@Nullable Object> list = new ArrayList<>(count);
        while (list.size() < count) {
          list.add(elements.read(in));
        }
        return list;
      }
    };
  }

  private static final class CoderCodec extends Codec {
    private final Coder<?> original;
    private final Coder<@Nullable Object> coder;

    CoderCodec(Coder<?> coder) {
      this.original = coder;
      this.coder = PerThreadCoder.of(coder);
    }

    @Override
    public boolean isImmutable() {
      return Immutability.of(original);
    }

    @Override
    public void write(@Nullable Object value, ByteSink out) throws IOException {
      coder.encode(value, out);
    }

    @Override
    public @Nullable Object read(ByteSource in) throws IOException {
      return coder.decode(in);
    }
  }
}
