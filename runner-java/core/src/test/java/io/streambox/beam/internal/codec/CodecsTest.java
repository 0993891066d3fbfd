package io.streambox.beam.internal.codec;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import org.apache.beam.sdk.coders.BigEndianIntegerCoder;
import org.apache.beam.sdk.coders.ByteArrayCoder;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.CoderException;
import org.apache.beam.sdk.coders.DoubleCoder;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.coders.LengthPrefixCoder;
import org.apache.beam.sdk.coders.StringUtf8Coder;
import org.apache.beam.sdk.coders.VarIntCoder;
import org.apache.beam.sdk.coders.VarLongCoder;
import org.apache.beam.sdk.coders.VoidCoder;
import org.apache.beam.sdk.transforms.join.RawUnionValue;
import org.apache.beam.sdk.transforms.join.UnionCoder;
import org.apache.beam.sdk.values.KV;
import org.junit.Test;

/**
 * Checks the codecs for scalars, KVs and unions. {@code Codecs.exact} must write the coder's own
 * bytes, as keys need, whereas {@code Codecs.forValue} may write a number as a word.
 */
public class CodecsTest {
  /**
   * Returns the value's encoding, after checking that a row's field gets the same bytes and that
   * they decode to the value.
   */
  private static byte[] encode(Codec codec, Object value) throws IOException {
    Field field = new Field();
    codec.encode(value, field);
    ByteSink written = new ByteSink();
    codec.write(value, written);
    byte[] bytes = written.toByteArray();
    assertEquals(bytes.length, field.size());
    if (bytes.length <= Field.INLINE_BYTES) {
      assertEquals(
          ByteBuffer.wrap(Arrays.copyOf(bytes, 8)).order(ByteOrder.LITTLE_ENDIAN).getLong(),
          field.word());
    } else {
      assertArrayEquals(bytes, field.bytes().toByteArray());
    }
    ByteSource source = new ByteSource(bytes, 0);
    assertArrayEquals(new Object[] {value}, new Object[] {codec.read(source)});
    assertEquals(0, source.available());
    // More bytes follow the encoding. A codec may load them, and must ignore them.
    for (byte padding : new byte[] {0, -1}) {
      byte[] padded = Arrays.copyOf(bytes, bytes.length + 16);
      Arrays.fill(padded, bytes.length, padded.length, padding);
      source = new ByteSource(padded, 0);
      assertArrayEquals(new Object[] {value}, new Object[] {codec.read(source)});
      assertEquals(16, source.available());
    }
    return bytes;
  }

  private static <T> void assertSameBytesAsBeam(Coder<T> coder, T value) throws IOException {
    ByteArrayOutputStream expected = new ByteArrayOutputStream();
    coder.encode(value, expected);
    assertArrayEquals(
        String.valueOf(value), expected.toByteArray(), encode(Codecs.exact(coder), value));
  }

  @Test
  public void keysMatchTheFrozenVectors() throws IOException {
    List<String> vectors =
        Files.readAllLines(Path.of("../../proto/key_vectors.tsv")).stream()
            .filter(line -> !line.startsWith("#"))
            .toList();
    assertFalse(vectors.isEmpty());
    for (String vector : vectors) {
      String[] columns = vector.split("\t", -1);
      byte[] bytes =
          switch (columns[0]) {
            case "void" -> encode(Codecs.exact(LengthPrefixCoder.of(VoidCoder.of())), null);
            case "varlong" -> encode(Codecs.exact(VarLongCoder.of()), Long.valueOf(columns[1]));
            case "varint" ->
                encode(
                    Codecs.exact(LengthPrefixCoder.of(VarIntCoder.of())),
                    Integer.valueOf(columns[1]));
            case "string" -> encode(Codecs.exact(StringUtf8Coder.of()), columns[1]);
            case "bytes" ->
                encode(Codecs.exact(ByteArrayCoder.of()), HexFormat.of().parseHex(columns[1]));
            default -> throw new AssertionError(vector);
          };
      assertEquals(vector, columns[2], HexFormat.of().formatHex(bytes));
    }
  }

  @Test
  public void integerKeysOfEveryLengthMatchBeam() throws IOException {
    for (int bit = 0; bit < Long.SIZE; bit++) {
      for (long value : new long[] {1L << bit, (1L << bit) - 1, -(1L << bit)}) {
        assertSameBytesAsBeam(VarLongCoder.of(), value);
        assertSameBytesAsBeam(LengthPrefixCoder.of(VarIntCoder.of()), (int) value);
        assertSameBytesAsBeam(
            KvCoder.of(VarLongCoder.of(), StringUtf8Coder.of()), KV.of(value, "k"));
      }
    }
  }

  @Test
  public void pairsOfIntegersOfEveryLengthMatchBeam() throws IOException {
    Coder<Integer> prefixed = LengthPrefixCoder.of(VarIntCoder.of());
    for (int first = 0; first < Long.SIZE; first++) {
      for (int second = 0; second < Integer.SIZE; second++) {
        assertSameBytesAsBeam(
            KvCoder.of(VarLongCoder.of(), prefixed), KV.of(1L << first, 1 << second));
        assertSameBytesAsBeam(
            KvCoder.of(prefixed, VarLongCoder.of()), KV.of(1 << second, 1L << first));
      }
    }
  }

  @Test
  public void stringKeysOfEveryLengthMatchBeam() throws IOException {
    for (String unit : List.of("x", "\0", "\u007f", "\u0080", "Ā", "🌊")) {
      for (int count = 0; count < 140; count++) {
        assertSameBytesAsBeam(StringUtf8Coder.of(), unit.repeat(count));
      }
    }
  }

  @Test
  public void prefixedKeysAndUnionsMatchBeam() throws IOException {
    Coder<String> prefixed = LengthPrefixCoder.of(StringUtf8Coder.of());
    UnionCoder union = UnionCoder.of(List.of(VarLongCoder.of(), prefixed, DoubleCoder.of()));
    for (int length : new int[] {0, 1, 7, 8, 55, 56, 127, 128, 16_383, 16_384}) {
      String text = "x".repeat(length);
      assertSameBytesAsBeam(KvCoder.of(prefixed, prefixed), KV.of(text, text));
      assertSameBytesAsBeam(union, new RawUnionValue(0, (long) -length));
      assertSameBytesAsBeam(union, new RawUnionValue(1, text));
      assertSameBytesAsBeam(union, new RawUnionValue(2, length / 3.0));
    }
    assertThrows(
        CoderException.class, () -> encode(Codecs.forValue(union), new RawUnionValue(3, 0L)));
  }

  @Test
  public void aVarintThatIsCutShortIsRefused() {
    byte[] longest = Codecs.exact(VarLongCoder.of()).toBytes(-1L);
    for (int size = 0; size < longest.length; size++) {
      assertThrows(EOFException.class, new ByteSource(longest, 0, size)::readVarint);
    }
  }

  @Test
  public void numbersAsValuesAreOneWord() throws IOException {
    assertEquals(8, encode(Codecs.forValue(VarLongCoder.of()), Long.MIN_VALUE).length);
    assertEquals(8, encode(Codecs.forValue(BigEndianIntegerCoder.of()), -1).length);
    assertEquals(8, encode(Codecs.forValue(DoubleCoder.of()), -0.0).length);
  }

  @Test
  public void nullIsRefusedAsBeamRefusesIt() {
    for (Coder<?> coder :
        List.of(
            VarLongCoder.of(), StringUtf8Coder.of(), KvCoder.of(VoidCoder.of(), VoidCoder.of()))) {
      assertThrows(CoderException.class, () -> Codecs.exact(coder).encode(null, new Field()));
      assertThrows(CoderException.class, () -> Codecs.forValue(coder).encode(null, new Field()));
    }
  }
}
