package io.streambox.benchmarks.check;

import static io.streambox.benchmarks.source.GeneratedStream.MAX_DISPLACEMENT_MILLIS;
import static io.streambox.benchmarks.source.GeneratedStream.WINDOW_MILLIS;

import io.streambox.benchmarks.source.GeneratedStream;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Computes expected output without Beam, holding one window for each core at a time. */
public final class Reference {
  /** The records of one window, generated as they are visited. */
  public interface Records<T> {
    void forEach(Consumer<T> action);
  }

  /** A workload's meaning for one window, in plain Java. */
  public interface Model<T, K> {
    void compute(Records<T> records, ObjLongConsumer<K> results);
  }

  private Reference() {}

  public static <T, K> Digest overFixedWindows(GeneratedStream<T> stream, Model<T, K> model) {
    return windowStarts(stream)
        .parallel()
        .mapToObj(start -> digestWindow(stream, model, start))
        .reduce(Digest.EMPTY, Digest::plus);
  }

  /** Gives each record and its time to {@code action}, earliest first. */
  public static <T> void inOrderOfTime(GeneratedStream<T> stream, ObjLongConsumer<T> action) {
    List<List<T>> byMillis = Stream.<List<T>>generate(ArrayList::new).limit(WINDOW_MILLIS).toList();
    for (long start : windowStarts(stream).toArray()) {
      forEachBetween(
          stream,
          start,
          start + WINDOW_MILLIS,
          (record, millis) -> byMillis.get((int) (millis - start)).add(record));
      for (int offset = 0; offset < WINDOW_MILLIS; offset++) {
        for (T record : byMillis.get(offset)) {
          action.accept(record, start + offset);
        }
        byMillis.get(offset).clear();
      }
    }
  }

  private static LongStream windowStarts(GeneratedStream<?> stream) {
    long earliest = GeneratedStream.watermarkMillis(0);
    long latest = GeneratedStream.watermarkMillis(stream.length()) + 2 * MAX_DISPLACEMENT_MILLIS;
    return LongStream.rangeClosed(earliest / WINDOW_MILLIS, latest / WINDOW_MILLIS)
        .map(window -> window * WINDOW_MILLIS);
  }

  private static <T, K> Digest digestWindow(
      GeneratedStream<T> stream, Model<T, K> model, long startMillis) {
    long endMillis = startMillis + WINDOW_MILLIS;
    Digest.Builder digest = new Digest.Builder();
    model.compute(
        action ->
            forEachBetween(
                stream, startMillis, endMillis, (record, millis) -> action.accept(record)),
        (key, value) -> digest.add(startMillis, endMillis, key, value));
    return digest.build();
  }

  private static <T> void forEachBetween(
      GeneratedStream<T> stream, long startMillis, long endMillis, ObjLongConsumer<T> action) {
    long from =
        Math.max(0, GeneratedStream.indexOfWatermark(startMillis - 2 * MAX_DISPLACEMENT_MILLIS));
    long to = Math.min(stream.length(), GeneratedStream.indexOfWatermark(endMillis));
    for (long index = from; index < to; index++) {
      long millis = stream.eventTimeMillis(index);
      if (millis >= startMillis && millis < endMillis) {
        action.accept(stream.record(index, millis), millis);
      }
    }
  }
}
