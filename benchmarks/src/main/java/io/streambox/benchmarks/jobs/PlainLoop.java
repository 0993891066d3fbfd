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

  /**
   * Measures the rate after a warm-up. Each thread gets a loop body of its own, which processes
   * some records and returns how many.
   */
  public static Measurement measure(Supplier<LongSupplier> newBody) {
    AtomicLong done = new AtomicLong();
    onEveryCore(
        () -> {
          LongSupplier body = newBody.get();
          repeat(body, WARM_UP_NANOS);
          done.addAndGet(repeat(body, TIMED_NANOS));
        });
    return new Measurement(done.get(), TIMED_NANOS / 1e9, Digest.EMPTY);
  }

  /**
   * Like {@link #measure}, but for a fixed number of records, and the warm-up is timed too, as it
   * is in a real job.
   */
  public static Measurement measureFromCold(long records, Supplier<LongSupplier> newBody) {
    AtomicLong done = new AtomicLong();
    long startNanos = System.nanoTime();
    onEveryCore(
        () -> {
          LongSupplier body = newBody.get();
          while (done.get() < records) {
            done.addAndGet(body.getAsLong());
          }
        });
    return new Measurement(done.get(), (System.nanoTime() - startNanos) / 1e9, Digest.EMPTY);
  }

  private static void onEveryCore(Runnable work) {
    List<CompletableFuture<Void>> threads = new ArrayList<>();
    for (int core = 0; core < Runtime.getRuntime().availableProcessors(); core++) {
      threads.add(CompletableFuture.runAsync(work, task -> new Thread(task).start()));
    }
    threads.forEach(CompletableFuture::join);
  }

  private static long repeat(LongSupplier body, long nanos) {
    long records = 0;
    for (long start = System.nanoTime(); System.nanoTime() - start < nanos; ) {
      records += body.getAsLong();
    }
    return records;
  }
}
