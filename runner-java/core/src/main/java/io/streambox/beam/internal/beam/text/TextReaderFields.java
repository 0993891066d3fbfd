package io.streambox.beam.internal.beam.text;

import io.streambox.beam.internal.beam.PrivateFields;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.channels.ReadableByteChannel;
import java.util.Arrays;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.beam.sdk.io.BoundedSource.BoundedReader;
import org.apache.beam.sdk.io.CompressedSource.CompressedReader;
import org.apache.beam.sdk.io.TextSource;
import org.jspecify.annotations.Nullable;

/**
 * The private fields of the reader of Beam's TextSource, and of the reader that decompresses for it
 * if there is one. All code that depends on their layout is here.
 */
final class TextReaderFields {
  /**
   * All the instance fields of the text reader. One that has any other field may have a feature
   * that {@link LineReader} lacks.
   */
  private static final Set<String> LAYOUT =
      Set.of(
          "byte[] delimiter",
          "int skipHeaderLines",
          "SubstringByteArrayOutputStream str",
          "byte[] buffer",
          "ByteBuffer byteBuffer",
          "ReadableByteChannel inChannel",
          "long startOfRecord",
          "long startOfNextRecord",
          "boolean eof",
          "String currentValue",
          "int bufferLength",
          "int bufferPosn",
          "boolean skipLineFeedAtStart",
          "KMPDelimiterFinder delimiterFinder");

  private static final ClassValue<Boolean> IS_KNOWN_TEXT_READER =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          return type.getName().equals(TextSource.class.getName() + "$TextBasedReader")
              && Arrays.stream(type.getDeclaredFields())
                  .filter(field -> !Modifier.isStatic(field.getModifiers()))
                  .filter(Field::trySetAccessible)
                  .map(field -> field.getType().getSimpleName() + " " + field.getName())
                  .collect(Collectors.toSet())
                  .equals(LAYOUT);
        }
      };

  private final Object textReader;
  private final @Nullable BoundedReader<?> decompressor;

  private TextReaderFields(Object textReader, @Nullable BoundedReader<?> decompressor) {
    this.textReader = textReader;
    this.decompressor = decompressor;
  }

  /** Returns null unless the reader is exactly Beam's reader of text, compressed or not. */
  static @Nullable TextReaderFields of(BoundedReader<?> reader) {
    boolean decompresses = reader.getClass() == CompressedReader.class;
    Object text = decompresses ? PrivateFields.read(reader, "readerDelegate") : reader;
    return text != null && IS_KNOWN_TEXT_READER.get(text.getClass())
        ? new TextReaderFields(text, decompresses ? reader : null)
        : null;
  }

  /**
   * Returns a reader of the lines after the current one, or null if the file has ended. It takes
   * over the channel, so Beam's reader must not be advanced again.
   */
  @Nullable LineReader remainingLines(long endOffset) {
    if ((Boolean) read("eof")) {
      return null;
    }
    return new LineReader(
        (ReadableByteChannel) read("inChannel"),
        (byte[]) PrivateFields.read(textReader, "delimiter"),
        Arrays.copyOfRange(
            (byte[]) read("buffer"), (Integer) read("bufferPosn"), (Integer) read("bufferLength")),
        (Boolean) read("skipLineFeedAtStart"),
        (Long) read("startOfNextRecord"),
        // A compressed file is read whole, and its end is not an offset among its lines.
        decompressor == null ? endOffset : Long.MAX_VALUE);
  }

  /** Returns the offset of the current line of Beam's reader. */
  long lineOffset() {
    return (Long) read("startOfRecord");
  }

  /**
   * Returns how many bytes of a compressed file have been read, or null if the file is not
   * compressed. Any thread may call this, and may see a stale count.
   */
  @Nullable Long compressedBytesRead() {
    Object channel = decompressor == null ? null : PrivateFields.read(decompressor, "channel");
    return channel != null && PrivateFields.read(channel, "count") instanceof Long count
        ? count
        : null;
  }

  private Object read(String name) {
    return Objects.requireNonNull(PrivateFields.read(textReader, name), name);
  }
}
