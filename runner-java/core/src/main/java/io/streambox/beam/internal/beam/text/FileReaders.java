package io.streambox.beam.internal.beam.text;

import java.io.IOException;
import org.apache.beam.sdk.io.BoundedSource;
import org.apache.beam.sdk.io.BoundedSource.BoundedReader;
import org.apache.beam.sdk.io.FileBasedSource;
import org.apache.beam.sdk.io.Source;
import org.apache.beam.sdk.io.fs.MatchResult;
import org.apache.beam.sdk.options.PipelineOptions;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the reader for a range of a file. Text gets a {@link TextBlockReader}, which reads many
 * lines at a time, and its header lines are skipped here. Any other file is read by its source's
 * own reader.
 */
public final class FileReaders {
  private static final int BYTE_ORDER_MARK_BYTES = 3;

  private FileReaders() {}

  /** Returns a reader that has not been started. It may refuse to split. */
  @SuppressWarnings("unchecked") // A source of text is a source of strings.
  public static <T> BoundedReader<T> create(FileBasedSource<T> range, PipelineOptions options)
      throws IOException {
    TextHeader header =
        range.getMode() == FileBasedSource.Mode.FILEPATTERN ? null : TextHeader.of(range);
    if (header == null) {
      return startsTooEarlyForBeam(range)
          ? (BoundedReader<T>) readFromStartOfFile((FileBasedSource<String>) range, options)
          : TextBlockReader.inPlaceOf(range.createReader(options));
    }
    // A range that starts the file reads through the header. A compressed file has only that range,
    // and could not seek past its header.
    return (BoundedReader<T>)
        (range.getStartOffset() == 0
            ? new SkippingReader(create(header.allLinesOf(range), options), header.lines())
            : create(header.laterLinesOf(range), options));
  }

  /**
   * Beam's reader finds a range's first line by stepping back the length of a delimiter, and
   * discarding the line that it is then in. It can lose a line if that step would take it into a
   * byte order mark, or past the start of the file.
   */
  private static boolean startsTooEarlyForBeam(FileBasedSource<?> range) {
    TextSourceFields text = range.getStartOffset() == 0 ? null : TextSourceFields.of(range);
    if (text == null) {
      return false;
    }
    byte[] delimiter = text.delimiter();
    int stepBack = delimiter == null ? 1 : delimiter.length;
    return range.getStartOffset() - stepBack < BYTE_ORDER_MARK_BYTES;
  }

  /**
   * Returns a reader that starts with the file, and skips the lines that start before the range.
   */
  private static BoundedReader<String> readFromStartOfFile(
      FileBasedSource<String> range, PipelineOptions options) throws IOException {
    MatchResult.Metadata file = range.getSingleFileMetadata();
    int earlierLines = 0;
    try (BoundedReader<String> earlier =
        FileRanges.of(range, file, 0, range.getStartOffset()).createReader(options)) {
      for (boolean more = earlier.start(); more; more = earlier.advance()) {
        earlierLines++;
      }
    }
    return new SkippingReader(
        create(FileRanges.of(range, file, 0, range.getEndOffset()), options), earlierLines);
  }

  /**
   * Returns what will give the lines after the current one, for a started reader that {@link
   * #create} made. Returns null if Beam's own reader will, or if the file has ended.
   */
  static @Nullable LineReader laterLinesOf(Source.Reader<?> reader) {
    if (reader instanceof SkippingReader skipping) {
      return laterLinesOf(skipping.all);
    }
    return reader instanceof TextBlockReader text ? text.laterLines() : null;
  }

  /** Leaves out the first lines of another reader, which it owns. */
  private static final class SkippingReader extends BoundedReader<String> {
    private final BoundedReader<String> all;
    private final int linesToSkip;

    SkippingReader(BoundedReader<String> all, int linesToSkip) {
      this.all = all;
      this.linesToSkip = linesToSkip;
    }

    @Override
    public boolean start() throws IOException {
      boolean more = all.start();
      for (int skipped = 0; more && skipped < linesToSkip; skipped++) {
        more = all.advance();
      }
      return more;
    }

    @Override
    public boolean advance() throws IOException {
      return all.advance();
    }

    @Override
    public String getCurrent() {
      return all.getCurrent();
    }

    @Override
    public @Nullable Double getFractionConsumed() {
      return all.getFractionConsumed();
    }

    @Override
    public BoundedSource<String> getCurrentSource() {
      return all.getCurrentSource();
    }

    @Override
    public void close() throws IOException {
      all.close();
    }
  }
}
