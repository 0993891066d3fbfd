package io.streambox.beam.internal.parquet;

import static io.streambox.beam.internal.parquet.AvroColumns.require;

import io.streambox.beam.internal.proto.RowSchema;
import io.streambox.beam.internal.rows.Leaf;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.SeekableByteChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.apache.beam.sdk.io.FileIO;
import org.apache.parquet.ParquetReadOptions;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.conf.PlainParquetConfiguration;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.parquet.hadoop.metadata.ParquetMetadata;
import org.apache.parquet.io.DelegatingSeekableInputStream;
import org.apache.parquet.io.InputFile;
import org.apache.parquet.io.SeekableInputStream;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.Type;
import org.jspecify.annotations.Nullable;

/**
 * Makes a {@link Footer} with Parquet's Java library, which Beam's reader uses too. That library
 * drops the statistics that old writers got wrong, and any bound that is NaN.
 */
final class FooterReader {
  private static final Set<CompressionCodecName> CODECS =
      EnumSet.of(
          CompressionCodecName.UNCOMPRESSED,
          CompressionCodecName.SNAPPY,
          CompressionCodecName.GZIP,
          CompressionCodecName.ZSTD,
          CompressionCodecName.LZ4_RAW);

  private FooterReader() {}

  /** The scan decodes {@code columns}, which are some of the read's {@code fields}. */
  static Footer read(
      FileIO.ReadableFile file, @Nullable String projection, List<Leaf> fields, List<Leaf> columns)
      throws IOException {
    ParquetMetadata metadata;
    long fileBytes;
    try (SeekableByteChannel channel = file.openSeekable();
        ParquetFileReader reader =
            ParquetFileReader.open(
                new ChannelFile(channel),
                ParquetReadOptions.builder(new PlainParquetConfiguration()).build())) {
      metadata = reader.getFooter();
      fileBytes = channel.size();
    }
    try {
      AvroColumns avro = new AvroColumns(metadata.getFileMetaData(), projection, fields);
      List<Optional<PrimitiveType>> stored =
          columns.stream().map(column -> Optional.ofNullable(avro.columnOf(column))).toList();
      return new Footer(
          fileBytes,
          rowGroupsOf(metadata, group -> chunksOf(group, columns, stored, fileBytes)),
          null);
    } catch (RuntimeException unsuitable) {
      return new Footer(
          fileBytes,
          rowGroupsOf(metadata, group -> List.of()),
          String.valueOf(unsuitable.getMessage()));
    }
  }

  private static List<Footer.RowGroup> rowGroupsOf(
      ParquetMetadata metadata,
      Function<BlockMetaData, List<Optional<Footer.ColumnChunk>>> chunks) {
    List<Footer.RowGroup> groups = new ArrayList<>();
    long firstRow = 0;
    for (BlockMetaData group : metadata.getBlocks()) {
      groups.add(new Footer.RowGroup(firstRow, group.getRowCount(), chunks.apply(group)));
      firstRow += group.getRowCount();
    }
    return groups;
  }

  private static List<Optional<Footer.ColumnChunk>> chunksOf(
      BlockMetaData group,
      List<Leaf> columns,
      List<Optional<PrimitiveType>> stored,
      long fileBytes) {
    if (group.getRowCount() == 0) {
      return List.of();
    }
    List<Optional<Footer.ColumnChunk>> chunks = new ArrayList<>();
    for (Leaf field : columns) {
      chunks.add(stored.get(chunks.size()).map(type -> chunkOf(group, field, type, fileBytes)));
    }
    return chunks;
  }

  private static Footer.ColumnChunk chunkOf(
      BlockMetaData group, Leaf field, PrimitiveType type, long fileBytes) {
    ColumnChunkMetaData chunk =
        group.getColumns().stream()
            .filter(
                any -> any.getPath().size() == 1 && any.getPath().toList().contains(field.name()))
            .findFirst()
            .orElseThrow();
    require(CODECS.contains(chunk.getCodec()), "it is compressed with " + chunk.getCodec());
    require(
        chunk.getValueCount() == group.getRowCount()
            && chunk.getStartingPos() >= 0
            && chunk.getTotalSize() > 0
            && chunk.getTotalSize()
                <= Math.min(fileBytes - chunk.getStartingPos(), Integer.MAX_VALUE / 2),
        "the size of the column " + field.name() + " is out of range");
    boolean isOptional = type.isRepetition(Type.Repetition.OPTIONAL);
    ColumnStatistics statistics = statisticsOf(chunk, type, field);
    require(
        field.type().getNullable() || !statistics.mayHaveNulls(),
        "the column " + field.name() + " may have nulls, and its field is not nullable");
    return new Footer.ColumnChunk(
        numberOf(type.getPrimitiveTypeName()),
        chunk.getCodec().getParquetCompressionCodec().getValue(),
        isOptional,
        chunk.getStartingPos(),
        chunk.getTotalSize(),
        chunk.getTotalUncompressedSize(),
        statistics);
  }

  private static int numberOf(PrimitiveType.PrimitiveTypeName type) {
    return type == PrimitiveType.PrimitiveTypeName.BINARY
        ? org.apache.parquet.format.Type.BYTE_ARRAY.getValue()
        : org.apache.parquet.format.Type.valueOf(type.name()).getValue();
  }

  private static ColumnStatistics statisticsOf(
      ColumnChunkMetaData chunk, PrimitiveType type, Leaf field) {
    Statistics<?> stored = chunk.getStatistics();
    boolean isOptional = type.isRepetition(Type.Repetition.OPTIONAL);
    // The number of nulls is -1 if it is unknown.
    long nulls = !isOptional ? 0 : stored == null ? -1 : stored.getNumNulls();
    boolean hasBounds = stored != null && stored.hasNonNullValue() && isOrderedAsRead(type);
    return new ColumnStatistics(
        hasBounds ? asRead(stored.genericGetMin(), field) : null,
        hasBounds ? asRead(stored.genericGetMax(), field) : null,
        /* mayHaveNulls= */ nulls != 0,
        /* mayHaveValues= */ nulls != chunk.getValueCount());
  }

  /** Avro reads an unsigned integer as a signed one, and a decimal's bytes may be read as bytes. */
  private static boolean isOrderedAsRead(PrimitiveType type) {
    LogicalTypeAnnotation logical = type.getLogicalTypeAnnotation();
    return logical instanceof LogicalTypeAnnotation.IntLogicalTypeAnnotation integer
        ? integer.isSigned()
        : !(logical instanceof LogicalTypeAnnotation.DecimalLogicalTypeAnnotation);
  }

  /** Returns a stored value as the engine holds it. */
  private static Object asRead(Object stored, Leaf field) {
    if (stored instanceof Binary bytes) {
      return bytes.getBytes();
    } else if (stored instanceof Boolean isTrue) {
      return isTrue ? 1L : 0L;
    } else if (stored instanceof Integer days && field.packedType() == RowSchema.Type.DATETIME) {
      return Duration.ofDays(days).toMillis();
    } else if (field.isFloatingPoint()) {
      return ((Number) stored).doubleValue();
    }
    return ((Number) stored).longValue();
  }

  /** A file that Beam has opened, as Parquet's library reads it. */
  private record ChannelFile(SeekableByteChannel channel) implements InputFile {
    /** Parquet's errors quote this. */
    @Override
    public String toString() {
      return "the file";
    }

    @Override
    public long getLength() throws IOException {
      return channel.size();
    }

    @Override
    public SeekableInputStream newStream() {
      return new DelegatingSeekableInputStream(Channels.newInputStream(channel)) {
        @Override
        public long getPos() throws IOException {
          return channel.position();
        }

        @Override
        public void seek(long position) throws IOException {
          channel.position(position);
        }
      };
    }
  }
}
