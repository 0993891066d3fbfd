package io.streambox.benchmarks.jobs;

import io.streambox.benchmarks.source.SplitMix;
import io.streambox.benchmarks.source.TwoPassSource;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.coders.ByteArrayCoder;
import org.apache.beam.sdk.io.Read;
import org.apache.beam.sdk.options.Description;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.options.StreamingOptions;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.ValueState;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.TypeDescriptors;

/**
 * Gives each key a value of state, and crashes once a checkpoint has them all. When it is run again
 * from that checkpoint, it reads each value back, and prints how long it took to read the first few
 * keys and all keys.
 */
public final class RestoreJob {
  public static final int VALUE_BYTES = 1000;

  /**
   * The number of keys that count as the first few. It is large enough that each of a runner's
   * tasks has some.
   */
  public static final int FIRST_KEYS = 1000;

  private static final Semaphore KEYS_READ = new Semaphore(0);
  private static final AtomicLong KEYS_RIGHT = new AtomicLong();

  /** The flags besides the runner's own. */
  public interface Options extends StreamingOptions {
    @Description("How many keys have state")
    int getKeys();

    void setKeys(int keys);

    @Description("Whether the runner has been given the first run's checkpoint")
    boolean getRestores();

    void setRestores(boolean restores);
  }

  private RestoreJob() {}

  public static void main(String[] args) throws InterruptedException {
    Options options = PipelineOptionsFactory.fromArgs(args).as(Options.class);
    options.setStreaming(true);
    int keys = options.getKeys();
    Pipeline pipeline = Pipeline.create(options);
    pipeline
        .apply("Count", Read.from(new TwoPassSource(keys)))
        .apply(
            "Key",
            MapElements.into(
                    TypeDescriptors.kvs(TypeDescriptors.longs(), TypeDescriptors.booleans()))
                .via(number -> KV.of(number % keys, number < keys)))
        .apply("Keep", ParDo.of(new KeepFn()));

    // The source counts to the number of keys in the first run, which writes each key's state.
    // After a restore it counts on to twice that number, which reads the state back.
    long startNanos = System.nanoTime();
    runUntilHalted(pipeline);
    if (options.getRestores()) {
      KEYS_READ.acquire(FIRST_KEYS);
      System.out.println("first " + (System.nanoTime() - startNanos) / 1e9);
      KEYS_READ.acquire(keys - FIRST_KEYS);
      System.out.println("all " + (System.nanoTime() - startNanos) / 1e9);
      System.out.println("right " + KEYS_RIGHT);
    } else {
      TwoPassSource.awaitCheckpoint();
    }
    // Halting stands in for a crash, since the runner gets no chance to shut down.
    Runtime.getRuntime().halt(0);
  }

  /** Runs the pipeline on another thread, because the Flink runner's {@code run} blocks. */
  private static void runUntilHalted(Pipeline pipeline) {
    new Thread(
            () -> {
              try {
                pipeline.run().waitUntilFinish();
              } catch (RuntimeException e) {
                System.err.println(e + ", from " + e.getCause());
              } finally {
                Runtime.getRuntime().halt(1);
              }
            })
        .start();
  }

  private static byte[] valueOf(long key) {
    ByteBuffer value = ByteBuffer.allocate(VALUE_BYTES);
    while (value.hasRemaining()) {
      value.putLong(SplitMix.at(key, value.position()));
    }
    return value.array();
  }

  @SuppressWarnings("UnusedVariable") // Beam finds the spec by reflection.
  static final class KeepFn extends DoFn<KV<Long, Boolean>, Void> {
    @StateId("value")
    private final StateSpec<ValueState<byte[]>> valueSpec = StateSpecs.value(ByteArrayCoder.of());

    @ProcessElement
    public void process(
        @Element KV<Long, Boolean> keyAndIsFirstPass, @StateId("value") ValueState<byte[]> value) {
      byte[] expected = valueOf(keyAndIsFirstPass.getKey());
      if (keyAndIsFirstPass.getValue()) {
        value.write(expected);
      } else {
        KEYS_RIGHT.addAndGet(Arrays.equals(expected, value.read()) ? 1 : 0);
        KEYS_READ.release();
      }
    }
  }
}
