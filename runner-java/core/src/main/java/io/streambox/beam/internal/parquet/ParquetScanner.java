package io.streambox.beam.internal.parquet;

import com.google.common.base.CharMatcher;
import com.google.common.base.Suppliers;
import com.google.common.math.LongMath;
import io.streambox.beam.internal.beam.ParquetRead;
import io.streambox.beam.internal.codec.ByteSink;
import io.streambox.beam.internal.codec.ByteSource;
import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.engine.ArrowLibrary;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.proto.RowBranch;
import io.streambox.beam.internal.rows.Leaf;
import io.streambox.beam.internal.rows.LeavesCodec;
import io.streambox.beam.internal.step.Receiver;
import io.streambox.beam.internal.step.StepFactory;
import io.streambox.beam.internal.step.StepFailure;
import java.io.IOException;
import java.math.RoundingMode;
import java.nio.channels.SeekableByteChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.SerializableCoder;
import org.apache.beam.sdk.io.BoundedSource;
import org.apache.beam.sdk.io.FileIO;
import org.apache.beam.sdk.io.range.OffsetRange;
import org.apache.beam.sdk.schemas.SchemaCoder;
import org.jspecify.annotations.Nullable;

/**
 * Turns the splits of a Parquet scan into scan ranges, which are the input rows of the engine's row
 * plan. It leaves out the row groups that the plan's filters rule out. Thread-safe.
 */
public final class ParquetScanner {
  /** Writes a scan range as the value of a row. */
  public static final Codec RANGE_CODEC =
      new Codec() {
        @Override
        public void write(@Nullable Object value, ByteSink out) throws IOException {
          ByteSink range = (ByteSink) notNull(value, "scan range");
          out.write(range.array(), 0, range.size());
        }

        @Override
        public Object read(ByteSource in) {
          throw new UnsupportedOperationException("Only the engine reads scan ranges");
        }
      };

  /**
   * The engine decodes a range in one task, whose output cannot wait for room downstream. So the
   * ranges of all threads together decode to at most the memory budget divided by this.
   */
  private static final int BUDGET_DIVISOR = 16;

  private static final long MAX_RANGE_BYTES = 64 << 20;
  private static final long MAX_RANGE_ROWS = 1 << 19;

  /** What a row takes in a bundle, besides its fields. */
  private static final int ROW_BYTES = 24;

  private final ParquetRead read;
  private final Footers footers;
  private final Supplier<Codec> packedColumns;
  private final boolean isEngineEmbedded;
  private final long maxRangeBytes;

  /** The scan decodes {@code columns}, which are some of the fields that {@code records} has. */
  public ParquetScanner(
      ParquetRead read, SchemaCoder<?> records, List<Leaf> columns, JobSettings settings) {
    this.read = read;
    this.footers = new Footers(read.projection(), Leaf.allOf(records.getSchema()), columns);
    // Most scans never need this codec, whose class takes a while to generate.
    this.packedColumns = Suppliers.memoize(() -> new LeavesCodec(records, columns));
    this.isEngineEmbedded = settings.worker() == null;
    this.maxRangeBytes =
        Math.min(settings.memoryBytes() / BUDGET_DIVISOR / settings.threads(), MAX_RANGE_BYTES);
  }

  /** Whether the engine is told to open local files. A worker is sent their pages instead. */
  public boolean letsEngineOpenFiles() {
    return isEngineEmbedded;
  }

  public static Coder<?> splitCoder() {
    return SerializableCoder.of(FileSplit.class);
  }

  /** Returns a new source of the splits that {@link #newStep} takes. */
  public BoundedSource<?> newSource() {
    return new ParquetSource(read, footers);
  }

  /**
   * Returns the step that scans splits.
   *
   * @param branches those of the row plan
   * @param writer writes scan ranges to the row plan, with {@link #RANGE_CODEC}
   */
  public StepFactory newStep(List<RowBranch> branches, StepFactory writer) {
    return (context, outputs) -> {
      if (isEngineEmbedded) {
        ArrowLibrary.load();
      }
      Receiver ranges = writer.create(context, outputs);
      return (split, timestamp, metadata) -> {
        try {
          context.enter();
          scan(
              (FileSplit) Objects.requireNonNull(split),
              branches,
              range -> ranges.accept(range, timestamp, metadata));
        } catch (Throwable e) {
          throw context.fail(e);
        }
      };
    };
  }

  /** The engine is given a path as UTF-8, and Java may encode other characters differently. */
  static boolean isLocal(FileSplit split) {
    return split.metadata().resourceId().getScheme().equals("file")
        && (CharMatcher.ascii().matchesAllOf(split.file())
            || "UTF-8".equals(System.getProperty("sun.jnu.encoding")));
  }

  private void scan(FileSplit split, List<RowBranch> branches, Consumer<ByteSink> ranges)
      throws Exception {
    Footer footer = footers.of(split);
    if (!split.isWholeFile() && footer.fileBytes() != split.fileBytes()) {
      throw new IOException(split.file() + " has changed since the job began to read it");
    }
    if (!footer.isDecodable()) {
      try {
        readWithBeam(split, footer, ranges);
      } catch (StepFailure downstream) {
        throw downstream;
      } catch (IOException | RuntimeException e) {
        throw new IOException(
            "Could not read %s. It was left to Beam's reader, since %s"
                .formatted(split.file(), footer.whyNotDecodable()),
            e);
      }
      return;
    }
    for (Footer.RowGroup group : footer.rowGroups()) {
      if (group.rows() > 0 && overlaps(group, split) && filterFor(group).mayPassAny(branches)) {
        scanRowGroup(split, group, ranges);
      }
    }
  }

  private static boolean overlaps(Footer.RowGroup group, FileSplit split) {
    return group.endRow() > split.firstRow() && group.firstRow() < split.endRow();
  }

  private static RowGroupFilter filterFor(Footer.RowGroup group) {
    return new RowGroupFilter(
        group.chunks().stream()
            .map(
                chunk ->
                    chunk.map(Footer.ColumnChunk::statistics).orElse(ColumnStatistics.ALL_NULL))
            .toList());
  }

  private void scanRowGroup(FileSplit split, Footer.RowGroup group, Consumer<ByteSink> ranges)
      throws IOException {
    long first = Math.max(split.firstRow() - group.firstRow(), 0);
    long rows = Math.min(split.endRow() - group.firstRow(), group.rows()) - first;
    long count = LongMath.divide(rows, maxRangeRows(group), RoundingMode.CEILING);
    long rowsPerRange = LongMath.divide(rows, count, RoundingMode.CEILING);
    List<Optional<ChunkPages>> pages =
        isEngineEmbedded && isLocal(split) ? null : readPages(split, group);
    for (long from = first; from < first + rows; from += rowsPerRange) {
      long to = Math.min(from + rowsPerRange, first + rows);
      ranges.accept(
          pages == null
              ? ScanRanges.inFile(split.file(), group, from, to)
              : ScanRanges.withPages(split.file(), group, pages, from, to));
    }
  }

  private long maxRangeRows(Footer.RowGroup group) {
    long rowBytes = ROW_BYTES;
    for (Optional<Footer.ColumnChunk> column : group.chunks()) {
      rowBytes += column.map(chunk -> chunk.decodedRowBytes(group.rows())).orElse(1L);
    }
    return Math.max(1, Math.min(maxRangeBytes / rowBytes, MAX_RANGE_ROWS));
  }

  private static List<Optional<ChunkPages>> readPages(FileSplit split, Footer.RowGroup group)
      throws IOException {
    List<Optional<ChunkPages>> pages = new ArrayList<>();
    try (SeekableByteChannel file = ParquetRead.open(split.metadata()).openSeekable()) {
      for (Optional<Footer.ColumnChunk> chunk : group.chunks()) {
        pages.add(
            chunk.isEmpty()
                ? Optional.empty()
                : Optional.of(new ChunkPages(file, chunk.get(), group.rows())));
      }
    } catch (IOException | RuntimeException e) {
      throw new IOException("Could not read the pages of " + split.file() + ": " + e, e);
    }
    return pages;
  }

  private void readWithBeam(FileSplit split, Footer footer, Consumer<ByteSink> ranges)
      throws Exception {
    FileIO.ReadableFile file = ParquetRead.open(split.metadata());
    List<Footer.RowGroup> groups = footer.rowGroups();
    OffsetRange indexes;
    long firstRow = 0;
    if (split.isWholeFile() || groups.isEmpty()) {
      indexes = read.rowGroupsOf(file);
    } else {
      int first = (int) groups.stream().filter(group -> group.endRow() <= split.firstRow()).count();
      long count = groups.stream().filter(group -> overlaps(group, split)).count();
      indexes = new OffsetRange(first, first + count);
      firstRow = groups.get(first).firstRow();
    }
    RecordPacker packer = new RecordPacker(packedColumns.get(), split, firstRow, ranges);
    read.readRecords(file, indexes, packer);
    packer.flush();
  }
}
