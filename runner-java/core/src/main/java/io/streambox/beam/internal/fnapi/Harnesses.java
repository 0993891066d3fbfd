package io.streambox.beam.internal.fnapi;

import com.google.common.util.concurrent.Uninterruptibles;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.proto.Plan;
import java.io.Closeable;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingDeque;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.jspecify.annotations.Nullable;

/**
 * A job's SDK harnesses, each started when it is first needed. Thread-safe.
 *
 * <p>If a harness can use many cores, the Beam bundles of all threads share it and its one data
 * stream. While a bundle's thread helps a backlogged node downstream by running that node's tasks,
 * it does not read the stream. That stalls the stream, and so puts back pressure on the harness.
 * The nested bundles that the helping thread runs must therefore go to another harness, so each
 * depth of nesting has its own. A bundle also stalls the stream while it waits for a node
 * downstream whose tasks run one at a time. So {@link HarnessGroups} puts such a node in a
 * different group from the nodes upstream, and each group has its own harnesses.
 *
 * <p>If a harness cannot use many cores, as in Python, each running bundle has a harness to itself.
 */
public final class Harnesses implements Closeable {
  private record Key(RunnerApi.Environment environment, int group, int depth) {}

  private final JobSettings settings;
  private final int[] groupByNode;
  private final Queue<Harness> started = new ConcurrentLinkedQueue<>();
  private final Map<Key, Harness> shared = new ConcurrentHashMap<>();
  private final Map<RunnerApi.Environment, Deque<Harness>> idle = new ConcurrentHashMap<>();
  private final Lock startingShared = new ReentrantLock();

  /** Why a harness did not start, or null. Once this is set, no more harnesses are started. */
  private volatile @Nullable HarnessException failure;

  public Harnesses(JobSettings settings, Plan plan) {
    this.groupByNode = HarnessGroups.of(plan);
    this.settings = settings;
  }

  /**
   * Returns a harness for one bundle, to be released when the bundle has succeeded.
   *
   * @param node the index in the plan of the bundle's node
   * @param depth how many bundles the calling thread already has open
   * @param preferred the harness that has cached the state that the bundle will read, or null
   */
  Harness acquire(
      RunnerApi.Environment environment, int node, int depth, @Nullable Harness preferred)
      throws InterruptedException {
    Harness harness =
        HarnessEnvironments.usesManyCores(environment)
            ? acquireShared(new Key(environment, groupByNode[node], depth))
            : acquireExclusive(environment, preferred);
    harness.unfinishedBundles.incrementAndGet();
    return harness;
  }

  private Harness acquireExclusive(RunnerApi.Environment environment, @Nullable Harness preferred) {
    Deque<Harness> free = idleIn(environment);
    Harness harness = preferred != null && free.remove(preferred) ? preferred : free.pollFirst();
    return harness != null ? harness : start(environment);
  }

  void release(RunnerApi.Environment environment, Harness harness) {
    harness.unfinishedBundles.decrementAndGet();
    if (!HarnessEnvironments.usesManyCores(environment)) {
      idleIn(environment).addFirst(harness);
    }
  }

  private Deque<Harness> idleIn(RunnerApi.Environment environment) {
    return idle.computeIfAbsent(environment, absent -> new LinkedBlockingDeque<>());
  }

  private Harness acquireShared(Key key) throws InterruptedException {
    Harness harness = shared.get(key);
    if (harness != null) {
      return harness;
    }
    startingShared.lockInterruptibly();
    try {
      return shared.computeIfAbsent(key, absent -> start(key.environment()));
    } finally {
      startingShared.unlock();
    }
  }

  private Harness start(RunnerApi.Environment environment) {
    if (failure != null) {
      throw failure;
    }
    try {
      Harness harness = new Harness(environment, settings);
      started.add(harness);
      return harness;
    } catch (HarnessException e) {
      failure = e;
      throw e;
    }
  }

  /** Closes the harnesses in parallel, since each one waits for its process to end. */
  @Override
  public void close() {
    List<Thread> closing =
        started.stream()
            .map(harness -> new Thread(harness::close, "streambox-harness-closer"))
            .toList();
    closing.forEach(Thread::start);
    closing.forEach(Uninterruptibles::joinUninterruptibly);
  }
}
