package io.streambox.beam.internal.beam.text;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertSame;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import com.google.common.base.Splitter;
import io.streambox.beam.internal.beam.pipeline.TestPipelines;
import io.streambox.beam.internal.logical.ParDoOperator;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ReadableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.Random;
import java.util.function.Consumer;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.io.BoundedSource;
import org.apache.beam.sdk.io.BoundedSource.BoundedReader;
import org.apache.beam.sdk.io.CompressedSource;
import org.apache.beam.sdk.io.Compression;
import org.apache.beam.sdk.io.CountingSource;
import org.apache.beam.sdk.io.FileBasedSource;
import org.apache.beam.sdk.io.FileIO;
import org.apache.beam.sdk.io.FileSystems;
import org.apache.beam.sdk.io.TFRecordIO;
import org.apache.beam.sdk.io.TextIO;
import org.apache.beam.sdk.io.TextSource;
import org.apache.beam.sdk.io.fs.EmptyMatchTreatment;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.options.ValueProvider.StaticValueProvider;
import org.jspecify.annotations.Nullable;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/**
 * Compares the runner's readers of text with Beam's own reader, on seeded files. A {@link
 * TextBlockReader} lets Beam's reader read the first line. A {@link LineReader} then takes over its
 * channel and its buffered bytes, and reads the rest a block at a time.
 */
public class TextBlockReaderTest {
  private static final int SEEDS = Integer.getInteger("streambox.seeds", 300);
  private static final PipelineOptions OPTIONS = PipelineOptionsFactory.create();
  private static final List<Integer> HEADER_LINES = List.of(0, 0, 0, 1, 1, 2);

  @Rule public final TemporaryFolder scratch = new TemporaryFolder();

  /** What a reader gave: its lines, its progress at each, and the exception that ended it. */
  private record Reading(List<String> lines, List<Double> fractions, String failure) {}

  private static Reading read(BoundedReader<String> reader) {
    List<String> lines = new ArrayList<>();
    List<Double> fractions = new ArrayList<>();
    try (reader) {
      for (boolean more = reader.start(); more; more = reader.advance()) {
        lines.add(reader.getCurrent());
        fractions.add(Objects.requireNonNull(reader.getFractionConsumed()));
      }
      fractions.add(Objects.requireNonNull(reader.getFractionConsumed()));
      return new Reading(lines, fractions, "");
    } catch (IOException | RuntimeException e) {
      return new Reading(lines, fractions, e.getClass().getName());
    }
  }

  private static BoundedReader<String> blockReaderOf(BoundedSource<String> source)
      throws IOException {
    BoundedReader<String> reader = TextBlockReader.inPlaceOf(source.createReader(OPTIONS));
    assertTrue("Beam's reader was not recognised", reader instanceof TextBlockReader);
    return reader;
  }

  private Path write(byte[] contents, Compression compression) throws IOException {
    Path file = scratch.getRoot().toPath().resolve("text" + compression.getSuggestedSuffix());
    try (OutputStream out =
        Channels.newOutputStream(
            compression.writeCompressed(Channels.newChannel(Files.newOutputStream(file))))) {
      out.write(contents);
    }
    return file;
  }

  private static TextSource range(
      Path file, long start, long end, byte @Nullable [] delimiter, int headerLines)
      throws IOException {
    return new TextSource(
        FileSystems.matchSingleFileSpec(file.toString()), start, end, delimiter, headerLines);
  }

  private static BoundedSource<String> whole(
      Path file, byte @Nullable [] delimiter, int headerLines) {
    return CompressedSource.from(
        new TextSource(
            StaticValueProvider.of(file.toString()),
            EmptyMatchTreatment.DISALLOW,
            delimiter,
            headerLines));
  }

  @Test
  public void anySplitHasBeamsLinesAndProgress() throws IOException {
    for (int seed = 0; seed < SEEDS; seed++) {
      Random random = new Random(seed * 0x9E3779B97F4A7C15L);
      byte[] delimiter = RandomText.delimiter(random);
      byte[] contents = RandomText.contents(random, delimiter);
      Path file = write(contents, Compression.UNCOMPRESSED);
      int headerLines = RandomText.pick(HEADER_LINES, random);
      int size = contents.length;
      int[] splitOffsets = {
        0,
        random.nextInt(Math.min(size, 8) + 1),
        random.nextInt(size + 1),
        random.nextInt(size + 1),
        size
      };
      Arrays.sort(splitOffsets);
      for (int i = 1; i < splitOffsets.length; i++) {
        TextSource split =
            range(file, splitOffsets[i - 1], splitOffsets[i], delimiter, headerLines);
        assertEquals("seed " + seed, read(split.createReader(OPTIONS)), read(blockReaderOf(split)));
      }
    }
  }

  /** Returns the lines that follow the header, as a reader finds them that knows of no header. */
  private static List<String> linesAfter(int headerLines, Path file, byte @Nullable [] delimiter)
      throws IOException {
    return read(whole(file, delimiter, 0).createReader(OPTIONS)).lines().stream()
        .skip(headerLines)
        .toList();
  }

  @Test
  public void howeverAFileIsSplitEachLineAfterItsHeaderIsReadOnce() throws IOException {
    for (int seed = 0; seed < SEEDS; seed++) {
      Random random = new Random(seed * 0x9E3779B97F4A7C15L);
      byte[] delimiter = RandomText.delimiter(random);
      if (delimiter != null && List.of("abab", "|*|").contains(new String(delimiter, UTF_8))) {
        // Where a delimiter overlaps itself, the lines depend on where reading starts.
        delimiter = null;
      }
      byte[] contents = RandomText.contents(random, delimiter);
      Path file = write(contents, Compression.UNCOMPRESSED);
      int headerLines = RandomText.pick(List.of(1, 1, 2, 3, 50), random);
      List<String> expected = linesAfter(headerLines, file, delimiter);
      TextHeader header =
          Objects.requireNonNull(TextHeader.of(whole(file, delimiter, headerLines)));
      List<String> inRunner = new ArrayList<>();
      List<String> inHarness = new ArrayList<>();
      int longestSplit = contents.length <= 300 ? 3 : contents.length / 3;
      for (int start = 0, end; start < contents.length; start = end) {
        end = Math.min(start + 1 + random.nextInt(longestSplit), contents.length);
        TextSource split = range(file, start, end, delimiter, headerLines);
        inRunner.addAll(read(FileReaders.create(split, OPTIONS)).lines());
        // An SDK harness is given a source of Beam's own that starts after the header.
        inHarness.addAll(read(header.laterLinesOf(split).createReader(OPTIONS)).lines());
      }
      assertEquals("seed " + seed, expected, inRunner);
      assertEquals("seed " + seed, expected, inHarness);
    }
  }

  /** Beam's own reader loses a line if the file is cut at some of these offsets. */
  @Test
  public void aFileThatIsCutInItsByteOrderMarkOrFirstDelimiterLosesNoLine() throws IOException {
    for (String mark : List.of("", "\ufeff")) {
      for (String end : List.of("\n", "\r\n", "<end>")) {
        byte[] delimiter = end.endsWith("\n") ? null : end.getBytes(UTF_8);
        for (List<String> lines : List.of(List.of("a", "b", "c"), List.of("", "", "c"))) {
          byte[] contents = (mark + String.join(end, lines)).getBytes(UTF_8);
          Path file = write(contents, Compression.UNCOMPRESSED);
          assertEquals(lines, linesAfter(0, file, delimiter));
          for (int splitBytes = 1; splitBytes < contents.length; splitBytes++) {
            List<String> found = new ArrayList<>();
            for (int start = 0; start < contents.length; start += splitBytes) {
              TextSource split = range(file, start, start + splitBytes, delimiter, 0);
              found.addAll(
                  delimiter == null
                      ? readInBlocks(split, 0)
                      : read(FileReaders.create(split, OPTIONS)).lines());
            }
            assertEquals(Arrays.toString(contents) + " by " + splitBytes, lines, found);
          }
        }
      }
    }
  }

  @Test
  public void aCompressedFileHasBeamsLines() throws IOException {
    for (int seed = 0; seed < SEEDS / 3; seed++) {
      Random random = new Random(seed * 0x9E3779B97F4A7C15L);
      byte[] delimiter = RandomText.delimiter(random);
      Compression compression =
          RandomText.pick(List.of(Compression.GZIP, Compression.DEFLATE), random);
      Path file = write(RandomText.contents(random, delimiter), compression);
      BoundedSource<String> source = whole(file, delimiter, RandomText.pick(HEADER_LINES, random));
      Reading expected = read(source.createReader(OPTIONS));
      Reading actual = read(blockReaderOf(source));
      assertEquals("seed " + seed, expected.lines(), actual.lines());
      assertEquals("seed " + seed, expected.failure(), actual.failure());
    }
  }

  /** Reads some lines singly, as a restored split does, and the rest in blocks. */
  private static List<String> readInBlocks(FileBasedSource<String> range, int singly)
      throws IOException {
    List<String> lines = new ArrayList<>();
    try (BoundedReader<String> reader = FileReaders.create(range, OPTIONS)) {
      for (boolean more = reader.start(); more; more = reader.advance()) {
        if (lines.size() < singly) {
          lines.add(reader.getCurrent());
          continue;
        }
        LineBlock block = LineBlock.takeFrom(reader);
        List<String> parts = Splitter.on('\n').splitToList(new String(block.bytes(), UTF_8));
        assertEquals(List.of(""), parts.subList(block.lines(), parts.size()));
        lines.addAll(parts.subList(0, block.lines()));
      }
    }
    return lines;
  }

  @Test
  public void blocksHaveTheSameLinesAndCountThem() throws Exception {
    for (int seed = 0; seed < SEEDS; seed++) {
      Random random = new Random(seed * 0x9E3779B97F4A7C15L);
      byte[] contents = RandomText.contents(random, null);
      Path file = write(contents, seed % 5 == 0 ? Compression.GZIP : Compression.UNCOMPRESSED);
      int headerLines = RandomText.pick(HEADER_LINES, random);
      BoundedSource<String> source = whole(file, null, headerLines);
      assertTrue(LineBlock.canBeReadFrom(source));
      long splitBytes = 1L + contents.length / (1 + random.nextInt(6));
      List<String> all = new ArrayList<>();
      for (BoundedSource<String> split : source.split(splitBytes, OPTIONS)) {
        FileBasedSource<String> range = (FileBasedSource<String>) split;
        List<String> lines = readInBlocks(range, random.nextInt(3));
        assertEquals("seed " + seed, read(FileReaders.create(range, OPTIONS)).lines(), lines);
        all.addAll(lines);
      }
      assertEquals("seed " + seed, linesAfter(headerLines, file, null), all);
    }
  }

  @Test
  public void linesThatMayHoldALineFeedAreNotReadInBlocks() {
    assertFalse(LineBlock.canBeReadFrom(whole(Path.of("text"), new byte[] {'|'}, 0)));
  }

  private Path compressedNumbers() throws IOException {
    StringBuilder text = new StringBuilder();
    new Random(1).longs(50_000).forEach(number -> text.append(number).append('\n'));
    return write(text.toString().getBytes(UTF_8), Compression.GZIP);
  }

  @Test
  public void aCompressedFilesProgressFollowsItsCompressedBytes() throws IOException {
    List<Double> fractions = read(blockReaderOf(whole(compressedNumbers(), null, 0))).fractions();
    assertEquals(fractions.stream().sorted().toList(), fractions);
    assertEquals(0.5, fractions.get(fractions.size() / 2), 0.1);
    assertEquals(1, fractions.get(fractions.size() - 1), 0);
  }

  @Test
  public void aTruncatedFileFailsAsWithBeamsReader() throws IOException {
    Path file = compressedNumbers();
    Files.write(file, Arrays.copyOf(Files.readAllBytes(file), (int) Files.size(file) / 2));
    String failure = read(whole(file, null, 0).createReader(OPTIONS)).failure();
    assertFalse(failure.isEmpty());
    assertEquals(failure, read(blockReaderOf(whole(file, null, 0))).failure());
  }

  /** A remote file's channel may give a few bytes at a time, or none. */
  private static ReadableByteChannel trickle(byte[] contents, Random random) {
    ByteBuffer left = ByteBuffer.wrap(contents);
    return new ReadableByteChannel() {
      @Override
      public int read(ByteBuffer into) {
        if (!left.hasRemaining()) {
          return -1;
        }
        int count = Math.min(random.nextInt(20), Math.min(left.remaining(), into.remaining()));
        into.put(contents, left.position(), count);
        left.position(left.position() + count);
        return count;
      }

      @Override
      public boolean isOpen() {
        return true;
      }

      @Override
      public void close() {}
    };
  }

  @Test
  public void theLinesDoNotDependOnWhereReadsEnd() throws IOException {
    for (int seed = 0; seed < SEEDS / 3; seed++) {
      Random random = new Random(seed * 0x9E3779B97F4A7C15L);
      byte[] delimiter = RandomText.delimiter(random);
      byte[] contents = RandomText.contents(random, delimiter);
      if (contents.length > 0) {
        // Only Beam's reader knows of byte order marks.
        contents[0] = 'x';
      }
      int end = random.nextBoolean() ? contents.length : random.nextInt(contents.length + 1);
      LineReader reader =
          new LineReader(
              trickle(contents, random),
              delimiter,
              /* buffered= */ new byte[0],
              /* followsCr= */ false,
              /* offset= */ 0,
              end);
      List<String> lines = new ArrayList<>();
      for (String line = reader.next(); line != null; line = reader.next()) {
        lines.add(line);
      }
      TextSource split = range(write(contents, Compression.UNCOMPRESSED), 0, end, delimiter, 0);
      assertEquals("seed " + seed, read(split.createReader(OPTIONS)).lines(), lines);
    }
  }

  @Test
  public void takesOverBetweenACrAndItsLf() throws IOException {
    // Beam's reader reads 8 KiB at a time.
    for (int length = 8189; length <= 8193; length++) {
      String first = "x".repeat(length);
      Path file = write((first + "\r\nnext").getBytes(UTF_8), Compression.UNCOMPRESSED);
      assertEquals(List.of(first, "next"), read(blockReaderOf(whole(file, null, 0))).lines());
    }
  }

  @Test
  public void hasNoLineAfterItsLast() throws IOException {
    Path file = write("only\n".getBytes(UTF_8), Compression.UNCOMPRESSED);
    try (BoundedReader<String> reader = blockReaderOf(whole(file, null, 0))) {
      assertTrue(reader.start());
      assertFalse(reader.advance());
      assertThrows(NoSuchElementException.class, reader::getCurrent);
    }
  }

  @Test
  @SuppressWarnings("deprecation") // This is the only public way to get such a source.
  public void leavesOtherReadersAlone() throws IOException {
    try (BoundedReader<Long> reader = CountingSource.upTo(1).createReader(OPTIONS)) {
      assertSame(reader, TextBlockReader.inPlaceOf(reader));
    }
  }

  private static @Nullable ParDoOperator textReaderIn(Consumer<Pipeline> steps) {
    return TestPipelines.read(steps)
        .plan()
        .operatorsOf(ParDoOperator.class)
        .filter(parDo -> parDo.fn().requireJava().doFn() instanceof ReadTextRangesFn)
        .findAny()
        .orElse(null);
  }

  @Test
  public void replacesOnlyTextIosDoFn() {
    assertNotNull(
        textReaderIn(p -> p.apply(TextIO.read().from("/unused").withHintMatchesManyFiles())));
    assertNull(
        textReaderIn(
            p ->
                p.apply(FileIO.match().filepattern("/unused"))
                    .apply(FileIO.readMatches())
                    .apply(TFRecordIO.readFiles())));
  }
}
