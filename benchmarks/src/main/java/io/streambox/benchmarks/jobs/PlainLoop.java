package io.streambox.benchmarks.jobs;

import io.streambox.benchmarks.check.Digest;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/** Times code with no runner around it, on every core that the process has. */
public final class PlainLoop {
  private static final long WARM_UP_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final long TIMED_NANOS = TimeUnit.SECONDS.toNanos(2);

  private PlainLoop() {}

  /** Each thread gets a step of its own, which does some records and says how many. */
  public static Measurement measure(Supplier<LongSupplier> newStep) {
    long records =
        sumOverCores(
            () -> {
              LongSupplier step = newStep.get();
              repeat(step, WARM_UP_NANOS);
              return repeat(step, TIMED_NANOS);
            });
    return new Measurement(records, TIMED_NANOS / 1e9, Digest.EMPTY);
  }

  /** The same for a set number of records, and with the warm-up timed too, as a job's is. */
  public static Measurement measureFromCold(long records, Supplier<LongSupplier> newStep) {
    AtomicLong done = new AtomicLong();
    long startNanos = System.nanoTime();
    long exactly =
        sumOverCores(
            () -> {
              LongSupplier step = newStep.get();
              long own = 0;
              while (done.get() < records) {
                long more = step.getAsLong();
                done.addAndGet(more);
                own += more;
              }
              return own;
            });
    return new Measurement(exactly, (System.nanoTime() - startNanos) / 1e9, Digest.EMPTY);
  }

  private static long sumOverCores(Supplier<Long> work) {
    List<CompletableFuture<Long>> threads = new ArrayList<>();
    for (int core = 0; core < Runtime.getRuntime().availableProcessors(); core++) {
      threads.add(CompletableFuture.supplyAsync(work, task -> new Thread(task).start()));
    }
    return threads.stream().mapToLong(CompletableFuture::join).sum();
  }

  private static long repeat(LongSupplier step, long nanos) {
    long records = 0;
    for (long start = System.nanoTime(); System.nanoTime() - start < nanos; ) {
      records += step.getAsLong();
    }
    return records;
  }
}
