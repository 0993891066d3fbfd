package io.streambox.beam.internal.parquet;

import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a scan needs from the footer of a Parquet file.
 *
 * @param fileBytes the file's size when its footer was read
 * @param rowGroups the file's row groups, of which there are none if the footer cannot be read
 * @param whyNotDecodable why Beam's reader must read the file, or null if the engine can
 */
record Footer(long fileBytes, List<RowGroup> rowGroups, @Nullable String whyNotDecodable) {
  /**
   * One row group.
   *
   * @param firstRow the number of its first row in the file
   * @param chunks for each of the scan's columns, its chunk, or nothing if the file lacks the
   *     column and all its values are null. The list is empty if the file is not decodable, or the
   *     group has no rows.
   */
  record RowGroup(long firstRow, long rows, List<Optional<ColumnChunk>> chunks) {
    long endRow() {
      return firstRow + rows;
    }
  }

  /**
   * The pages of one column in one row group.
   *
   * @param type the physical type, by its number in Parquet's file format
   * @param codec the compression, by its number in that format
   * @param offset where the pages start in the file
   * @param bytes their size there
   */
  record ColumnChunk(
      int type,
      int codec,
      boolean isOptional,
      long offset,
      long bytes,
      long uncompressedBytes,
      ColumnStatistics statistics) {
    /**
     * Estimates the size of a decoded value. The pages of text that is encoded with a dictionary
     * are far smaller than that text, so its bounds serve as samples.
     */
    long decodedRowBytes(long rows) {
      long sampled =
          statistics.min() instanceof byte[] min && statistics.max() instanceof byte[] max
              ? Math.max(min.length, max.length)
              : 0;
      return Long.BYTES + Math.max(sampled, uncompressedBytes / rows);
    }
  }

  boolean isDecodable() {
    return whyNotDecodable == null;
  }

  long rows() {
    return rowGroups.isEmpty() ? 0 : rowGroups.get(rowGroups.size() - 1).endRow();
  }

  /** Whether every row group has some rows, so that a row's number tells which group it is in. */
  boolean hasRowsInEveryGroup() {
    return rowGroups.stream().allMatch(group -> group.rows() > 0);
  }
}
