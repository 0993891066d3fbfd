package io.streambox.benchmarks.workloads;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.ValueState;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.Mean;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.Values;
import org.apache.beam.sdk.transforms.Wait;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.transforms.WithTimestamps;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.Sessions;
import org.apache.beam.sdk.transforms.windowing.SlidingWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionView;
import org.apache.beam.sdk.values.TypeDescriptor;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.joda.time.Duration;
import org.joda.time.Instant;

/**
 * Batch pipelines that must hold all of their input at once, each in another part of the engine.
 * Each record starts with its own number, and each pipeline outputs partial sums of those numbers.
 */
public enum SpillCase {
  /** Each record waits for a side input, which is the mean of all records. */
  SIDEWAIT,
  /** The records wait in {@code Wait.on} for a signal that depends on all of them. */
  WAITON,
  /** The records wait for a DoFn with {@code @RequiresTimeSortedInput}. */
  SORTED,
  /** The records wait for a DoFn with {@code @RequiresStableInput}, in a job with checkpoints. */
  STABLE,
  /** The records go into one key's MapState, and each also reads an earlier entry. */
  HOTMAP,
  /** The records go into one key's SetState. */
  HOTSET,
  /** The records go into one key's OrderedListState. */
  HOTLIST,
  /** One key, with a session for each record. */
  HOTSESSIONS,
  /** A session for each record, spread over a thousand keys. */
  SESSIONSOFMANY,
  /** A window for each record. */
  WINDOWS,
  /** Each record is in 10,000 sliding windows of a native sum. */
  OVERLAP,
  /** One group, which is read in an SDK harness. */
  HARNESSGROUP;

  public static final int BYTES_PER_RECORD = 160;
  private static final long OVERLAPS = 10_000;

  /** Returns the name of this case on the command line. */
  public String label() {
    return name().toLowerCase(Locale.ROOT);
  }

  public static List<String> labels() {
    return Stream.of(values()).map(SpillCase::label).toList();
  }

  /** Returns the runner flags that this case needs. The job may write to the folder. */
  public List<String> flags(Path folder) {
    return switch (this) {
      case STABLE -> List.of("--streamboxCheckpointDir=" + folder);
      case HARNESSGROUP -> List.of("--streamboxStages=fnapi");
      default -> List.of();
    };
  }

  public long expectedSum(long records) {
    return records * (records - 1) / 2 * (this == OVERLAP ? OVERLAPS : 1);
  }

  public PCollection<Long> addTo(Pipeline pipeline, long count) {
    PCollection<byte[]> records =
        pipeline
            .apply(GenerateSequence.from(0).to(count))
            .apply("Pad", MapElements.into(TypeDescriptor.of(byte[].class)).via(SpillCase::record));
    return switch (this) {
      case SIDEWAIT -> {
        PCollectionView<Double> mean =
            numbers(records).apply(Mean.<Long>globally().asSingletonView());
        yield records.apply(ParDo.of(new NumberFn()).withSideInputs(mean));
      }
      case WAITON -> records.apply(Wait.on(numbers(records))).apply(ParDo.of(new NumberFn()));
      case SORTED -> ofOneKey(records, 1).apply(ParDo.of(new SortedFn()));
      case STABLE -> records.apply(ParDo.of(new StableFn()));
      case HOTMAP -> ofOneKey(records, 1).apply(ParDo.of(new LargeStateFns.MapFn()));
      case HOTSET -> ofOneKey(records, 1).apply(ParDo.of(new LargeStateFns.SetFn()));
      case HOTLIST -> ofOneKey(records, 1).apply(ParDo.of(new LargeStateFns.ListFn()));
      // Records are 1,000 ms apart and the gap is 500 ms, so no sessions merge.
      case HOTSESSIONS ->
          groupedSums(
              ofOneKey(records, 1000)
                  .apply(Window.into(Sessions.withGapDuration(Duration.millis(500)))));
      case SESSIONSOFMANY ->
          groupedSums(
              ofOneKey(records, 1000)
                  .apply(Values.create())
                  .apply(
                      "Spread",
                      WithKeys.of((byte[] record) -> (int) (numberOf(record) % 1000))
                          .withKeyType(TypeDescriptors.integers()))
                  .apply(Window.into(Sessions.withGapDuration(Duration.millis(500)))));
      case WINDOWS ->
          groupedSums(
              ofOneKey(records, 1000).apply(Window.into(FixedWindows.of(Duration.millis(1000)))));
      case OVERLAP ->
          numbers(records)
              .apply(WithTimestamps.of(Instant::ofEpochMilli))
              .apply(WithKeys.of(0))
              .apply(
                  Window.into(
                      SlidingWindows.of(Duration.millis(10 * OVERLAPS)).every(Duration.millis(10))))
              .apply(Sum.longsPerKey())
              .apply(Values.create());
      case HARNESSGROUP -> groupedSums(ofOneKey(records, 1));
    };
  }

  static byte[] record(long number) {
    return ByteBuffer.allocate(BYTES_PER_RECORD).putLong(number).array();
  }

  static long numberOf(byte[] record) {
    return ByteBuffer.wrap(record).getLong();
  }

  static long sumOf(Iterable<byte[]> records) {
    long sum = 0;
    for (byte[] record : records) {
      sum += numberOf(record);
    }
    return sum;
  }

  private static PCollection<Long> numbers(PCollection<byte[]> records) {
    return records.apply("Numbers", ParDo.of(new NumberFn()));
  }

  /** Gives all records the same key, and timestamps that are {@code millisApart} apart. */
  private static PCollection<KV<Integer, byte[]>> ofOneKey(
      PCollection<byte[]> records, long millisApart) {
    return records
        .apply(WithTimestamps.of(record -> Instant.ofEpochMilli(millisApart * numberOf(record))))
        .apply(WithKeys.of(0));
  }

  private static PCollection<Long> groupedSums(PCollection<KV<Integer, byte[]>> records) {
    return records
        .apply(GroupByKey.create())
        .apply(
            "Add",
            MapElements.into(TypeDescriptors.longs())
                .via(group -> sumOf(Objects.requireNonNull(group.getValue()))));
  }

  static final class NumberFn extends DoFn<byte[], Long> {
    @ProcessElement
    public void process(@Element byte[] record, OutputReceiver<Long> out) {
      out.output(numberOf(record));
    }
  }

  static final class StableFn extends DoFn<byte[], Long> {
    @RequiresStableInput
    @ProcessElement
    public void process(@Element byte[] record, OutputReceiver<Long> out) {
      out.output(numberOf(record));
    }
  }

  /**
   * Outputs each record's number, or a smaller number if the record arrives out of order, which
   * makes the sum wrong.
   */
  @SuppressWarnings("UnusedVariable") // Beam finds the specs by reflection.
  static final class SortedFn extends DoFn<KV<Integer, byte[]>, Long> {
    @StateId("seen")
    private final StateSpec<ValueState<Long>> seenSpec = StateSpecs.value();

    @RequiresTimeSortedInput
    @ProcessElement
    public void process(
        @Element KV<Integer, byte[]> record,
        @StateId("seen") ValueState<Long> seen,
        OutputReceiver<Long> out) {
      long place = Objects.requireNonNullElse(seen.read(), 0L);
      seen.write(place + 1);
      out.output(Math.min(place, numberOf(record.getValue())));
    }
  }
}
