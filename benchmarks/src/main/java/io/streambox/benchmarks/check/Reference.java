package io.streambox.benchmarks.check;

import static io.streambox.benchmarks.source.Timing.MAX_DISPLACEMENT_MILLIS;
import static io.streambox.benchmarks.source.Timing.WINDOW_MILLIS;

import io.streambox.benchmarks.source.GeneratedStream;
import io.streambox.benchmarks.source.Timing;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Computes a workload's expected output without Beam, as a {@link Digest}: a count and a checksum
 * of the results. Each core works on one window at a time.
 */
public final class Reference {
  /** The records of one window, which are generated again for each iteration. */
  public record Records<T>(GeneratedStream<T> stream, long startMillis, long endMillis) {
    public void forEach(Consumer<T> action) {
      forEachWithTime((record, millis) -> action.accept(record));
    }

    public void forEachWithTime(ObjLongConsumer<T> action) {
      Timing timing = stream.timing();
      // A record's timestamp is up to MAX_DISPLACEMENT_MILLIS either side of its place in the
      // stream, and the watermark trails that place by as much. So a record is at most twice that
      // far ahead of the watermark.
      long from = Math.max(0, timing.indexOfWatermark(startMillis - 2 * MAX_DISPLACEMENT_MILLIS));
      long to = Math.min(stream.length(), timing.indexOfWatermark(endMillis));
      for (long index = from; index < to; index++) {
        long millis = stream.eventTimeMillis(index);
        if (millis >= startMillis && millis < endMillis) {
          action.accept(stream.record(index, millis), millis);
        }
      }
    }

    /** The same window of another stream. */
    public <U> Records<U> of(GeneratedStream<U> other) {
      return new Records<>(other, startMillis, endMillis);
    }

    /** The window that ends where this one starts. */
    public Records<T> previous() {
      return new Records<>(stream, 2 * startMillis - endMillis, startMillis);
    }
  }

  /** Computes a workload's results for one window, in plain Java. */
  public interface Model<T, K> {
    void compute(Records<T> records, ObjLongConsumer<K> results);
  }

  private Reference() {}

  public static <T, K> Digest overFixedWindows(GeneratedStream<T> stream, Model<T, K> model) {
    return overSlidingWindows(stream, WINDOW_MILLIS, WINDOW_MILLIS, model);
  }

  public static <T, K> Digest overSlidingWindows(
      GeneratedStream<T> stream, long sizeMillis, long periodMillis, Model<T, K> model) {
    return windowStarts(stream, sizeMillis, periodMillis)
        .parallel()
        .mapToObj(start -> digestWindow(new Records<>(stream, start, start + sizeMillis), model))
        .reduce(Digest.EMPTY, Digest::plus);
  }

  /** Gives each record and its time to {@code action}, earliest first. */
  public static <T> void inOrderOfTime(GeneratedStream<T> stream, ObjLongConsumer<T> action) {
    List<List<T>> byMillis = Stream.<List<T>>generate(ArrayList::new).limit(WINDOW_MILLIS).toList();
    for (long start : windowStarts(stream, WINDOW_MILLIS, WINDOW_MILLIS).toArray()) {
      new Records<>(stream, start, start + WINDOW_MILLIS)
          .forEachWithTime((record, millis) -> byMillis.get((int) (millis - start)).add(record));
      for (int offset = 0; offset < WINDOW_MILLIS; offset++) {
        for (T record : byMillis.get(offset)) {
          action.accept(record, start + offset);
        }
        byMillis.get(offset).clear();
      }
    }
  }

  private static LongStream windowStarts(
      GeneratedStream<?> stream, long sizeMillis, long periodMillis) {
    long earliest = stream.timing().watermarkMillis(0) - sizeMillis;
    long latest = stream.timing().watermarkMillis(stream.length()) + 2 * MAX_DISPLACEMENT_MILLIS;
    return LongStream.rangeClosed(earliest / periodMillis + 1, latest / periodMillis)
        .map(window -> window * periodMillis);
  }

  private static <T, K> Digest digestWindow(Records<T> window, Model<T, K> model) {
    Digest.Builder digest = new Digest.Builder();
    model.compute(
        window, (key, value) -> digest.add(window.startMillis, window.endMillis, key, value));
    return digest.build();
  }
}
