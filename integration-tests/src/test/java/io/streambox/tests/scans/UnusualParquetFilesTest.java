package io.streambox.tests.scans;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import com.google.common.io.Resources;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.apache.beam.sdk.Pipeline;
import org.junit.Test;

/** Files that other programs leave among a table's, all of which Beam's reader fails on. */
public class UnusualParquetFilesTest extends ParquetScanFixture {
  /** PyArrow writes an empty table as one empty row group, which Parquet's Java writer cannot. */
  @Test
  public void anEmptyRowGroupHasNoRows() throws IOException {
    writeSales(3, ParquetFiles.DEFAULT);
    Files.write(
        newFile("none"), Resources.toByteArray(Resources.getResource("parquet/no-sales.parquet")));
    assertEquals(3, withScan(read(SALE, newFile("*")), all -> all).size());
    assertEquals(List.of(), filesReadByJava);
  }

  @Test
  public void aTruncatedFileIsNamed() throws IOException {
    Path file = writeSales(3, ParquetFiles.DEFAULT);
    byte[] bytes = Files.readAllBytes(file);
    Files.write(file, Arrays.copyOf(bytes, bytes.length - 1));
    String message =
        assertThrows(
                Pipeline.PipelineExecutionException.class,
                () -> withScan(read(SALE, newFile("*")), all -> all))
            .getMessage();
    assertThat(message, containsString(file.toString()));
    assertThat(message, containsString("the file is not a Parquet file"));
  }
}
