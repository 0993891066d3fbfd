package io.streambox.benchmarks.source;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.NoSuchElementException;
import org.apache.beam.sdk.io.UnboundedSource.UnboundedReader;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.util.CoderUtils;
import org.apache.beam.sdk.values.TimestampedValue;
import org.junit.Test;

/**
 * Tests the benchmarks' unbounded source. {@code Timing.USUAL} has a million records in each window
 * of a second, and moves a tenth of them out of order by up to 100 ms.
 */
public final class GeneratedSourceTest {
  private static final PipelineOptions OPTIONS = PipelineOptionsFactory.create();

  private final Reports reports = new Reports();

  @Test
  public void splittingChangesNoRecord() throws IOException {
    GeneratedSource<Long> source = source(/* seed= */ 7, /* length= */ 1_000);
    List<TimestampedValue<Long>> whole = readAll(List.of(source));
    assertEquals(1_000, whole.size());
    for (int parts : new int[] {1, 3, 64, 1_500}) {
      List<GeneratedSource<Long>> splits = source.split(parts, OPTIONS);
      assertEquals(parts, splits.size());
      assertEquals(whole, readAll(splits));
      assertEquals(
          whole, readAll(splits.stream().flatMap(s -> s.split(2, OPTIONS).stream()).toList()));
    }
  }

  @Test
  public void seedChoosesTheRecords() throws IOException {
    assertNotEquals(
        readAll(List.of(source(/* seed= */ 1, /* length= */ 10))),
        readAll(List.of(source(/* seed= */ 2, /* length= */ 10))));
  }

  @Test
  public void resumesFromACheckpointAfterEveryRecord() throws IOException {
    GeneratedSource<Long> split = source(/* seed= */ 7, /* length= */ 100).split(3, OPTIONS).get(1);
    List<TimestampedValue<Long>> resumed = new ArrayList<>();
    UnboundedReader<Long> reader = split.createReader(OPTIONS, null);
    while (reader.start()) {
      resumed.add(current(reader));
      Position mark = (Position) reader.getCheckpointMark();
      reader = split.createReader(OPTIONS, CoderUtils.clone(split.getCheckpointMarkCoder(), mark));
    }
    resumed.sort(Comparator.comparing(TimestampedValue::getValue));
    assertEquals(readAll(List.of(split)), resumed);
  }

  @Test
  public void watermarkIsNeverAheadOfARecordAndEndsAtInfinity() throws IOException {
    UnboundedReader<Long> reader =
        source(/* seed= */ 7, /* length= */ 2_500_000)
            .split(3, OPTIONS)
            .get(2)
            .createReader(OPTIONS, null);
    List<Long> passedWindowEnds = new ArrayList<>();
    long previous = reader.getWatermark().getMillis();
    for (boolean more = reader.start(); more; more = reader.advance()) {
      long watermark = reader.getWatermark().getMillis();
      assertTrue(watermark >= previous);
      assertTrue(watermark <= reader.getCurrentTimestamp().getMillis());
      if (watermark >= Timing.windowEndMillis(previous)) {
        passedWindowEnds.add(Timing.windowEndMillis(previous));
      }
      assertEquals(passedWindowEnds, reports.windowEnds);
      previous = watermark;
    }
    // A window has a million records, and the watermark trails by 100,000. It passes the end of the
    // empty window before the stream at record 100,000, and the next two ends at 1,100,000 and
    // 2,100,000. This split has read a third of the records.
    assertEquals(3, passedWindowEnds.size());
    assertEquals(2_100_000 / 3, reports.records);
    assertEquals(BoundedWindow.TIMESTAMP_MAX_VALUE, reader.getWatermark());
    assertFalse(reader.advance());
    assertThrows(NoSuchElementException.class, reader::getCurrent);
  }

  @Test
  public void aTenthOfRecordsAreDisplacedSomeIntoEachNeighbouringWindow() {
    GeneratedStream<Long> stream =
        new GeneratedStream<>(
            new RandomBits(), /* seed= */ 7, /* length= */ 1_000_000, Timing.USUAL);
    // The stream fills one window of 1,000 ms, at 1,000 records a millisecond. The first watermark
    // trails that window's start by the largest displacement.
    long start = Timing.USUAL.watermarkMillis(0) + Timing.MAX_DISPLACEMENT_MILLIS;
    int displaced = 0;
    int before = 0;
    int after = 0;
    for (long index = 0; index < stream.length(); index++) {
      long millis = stream.eventTimeMillis(index) - start;
      displaced += millis != index / 1_000 ? 1 : 0;
      before += millis < 0 ? 1 : 0;
      after += millis >= 1_000 ? 1 : 0;
    }
    // A displaced record's timestamp is moved by up to 100 ms either way. Of the 10,000 that are
    // displaced within 100 ms of each edge of the window, a quarter cross that edge.
    assertEquals(100_000, displaced, 2_000);
    assertEquals(2_500, before, 250);
    assertEquals(2_500, after, 250);
  }

  private GeneratedSource<Long> source(long seed, long length) {
    return new GeneratedSource<>(
        new GeneratedStream<>(new RandomBits(), seed, length, Timing.USUAL), reports);
  }

  private static List<TimestampedValue<Long>> readAll(List<GeneratedSource<Long>> splits)
      throws IOException {
    List<TimestampedValue<Long>> records = new ArrayList<>();
    for (GeneratedSource<Long> split : splits) {
      UnboundedReader<Long> reader = split.createReader(OPTIONS, null);
      for (boolean more = reader.start(); more; more = reader.advance()) {
        records.add(current(reader));
      }
    }
    records.sort(Comparator.comparing(TimestampedValue::getValue));
    return records;
  }

  private static TimestampedValue<Long> current(UnboundedReader<Long> reader) {
    return TimestampedValue.of(reader.getCurrent(), reader.getCurrentTimestamp());
  }

  private static final class Reports implements SourceListener {
    final List<Long> windowEnds = new ArrayList<>();
    long records;

    @Override
    public void onReaderStart() {}

    @Override
    public void onWatermarkPassed(long windowEndMillis, long recordsSinceLastReport) {
      windowEnds.add(windowEndMillis);
      records += recordsSinceLastReport;
    }
  }
}
