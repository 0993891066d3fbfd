package io.streambox.beam.internal.fnapi;

import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.proto.Plan;
import java.io.Closeable;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.jspecify.annotations.Nullable;

/**
 * A job's SDK harnesses, each started when it is first needed. Thread-safe.
 *
 * <p>All threads' bundles share a harness, and its one data stream. A bundle whose thread is
 * helping downstream stalls that stream, which is the back pressure on the harness. So the bundles
 * that the helper runs go to another harness, one deeper. A bundle may also stall to wait for a
 * node downstream, so those have harnesses of their own: see {@link Levels}.
 */
public final class Harnesses implements Closeable {
  private record Key(RunnerApi.Environment environment, int level, int depth) {}

  private final JobSettings settings;
  private final int[] levels;
  private final Map<Key, Harness> started = new ConcurrentHashMap<>();
  private final Lock starting = new ReentrantLock();
  private @Nullable HarnessException failure;

  public Harnesses(JobSettings settings, Plan plan) {
    this.levels = Levels.of(plan);
    this.settings = settings;
  }

  Harness get(RunnerApi.Environment environment, int node, int depth) throws InterruptedException {
    Key key = new Key(environment, levels[node], depth);
    Harness harness = started.get(key);
    if (harness != null) {
      return harness;
    }
    starting.lockInterruptibly();
    try {
      if (failure != null) {
        throw failure;
      }
      return started.computeIfAbsent(key, absent -> new Harness(environment, settings));
    } catch (HarnessException e) {
      failure = e;
      throw e;
    } finally {
      starting.unlock();
    }
  }

  @Override
  public void close() {
    started.values().forEach(Harness::close);
  }
}
