package io.streambox.beam.internal.fragment;

import com.google.common.io.Closer;
import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.FragmentEngine;
import io.streambox.beam.internal.engine.Outcome;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.proto.EngineStatus;
import io.streambox.beam.internal.stage.Stage;
import io.streambox.beam.internal.status.DropCounters;
import io.streambox.beam.internal.status.EngineLog;
import io.streambox.beam.internal.step.CoarseClock;
import io.streambox.beam.internal.step.ThreadMetrics;
import io.streambox.beam.internal.translate.JobPlan;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import org.apache.beam.runners.core.metrics.MetricsContainerStepMap;
import org.apache.beam.sdk.metrics.MetricsEnvironment;
import org.jspecify.annotations.Nullable;

/**
 * One of the parallel instances of a fragment. It owns an engine, which it runs on the thread that
 * calls it, in turns that are short unless input has made them long. For that one thread.
 */
public final class Subtask implements Stage.Host, Closeable {
  /** From {@link #work}: only more input can bring more. */
  public static final long NEVER = Long.MAX_VALUE;

  private static final long TURN_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

  /** Neither a transport nor a snapshot's writer can wake this thread, so it looks this often. */
  private static final long LOOK_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  /** Where its output goes. Both may block, which is the back pressure. */
  public interface Network {
    /** {@code reader} is one of the fragment's exchange outputs. */
    void send(int reader, byte[] exchangeBuffer);

    void sendWatermark(long watermark);
  }

  public final SubtaskSnapshots snapshots;
  final Fragment fragment;
  final Seat seat;
  final JobPlan job;
  final FragmentPlan plan;
  final ExchangeOutputs exchangeOutputs;

  private final JobSettings settings;
  private final FragmentEngine engine;
  private final ThreadMetrics metrics;
  private final CoarseClock clock = new CoarseClock();
  private final Thread ticker = new Thread(this::tick, Thread.currentThread().getName() + " clock");
  private final Map<Stage, Stage.Runner> runners = new HashMap<>();
  private final EngineLog engineLog = new EngineLog();
  private final long flushNanos;

  /** Null until a source has been told its own. */
  private @Nullable List<byte[]> shares;

  private long flushedNanos = System.nanoTime();
  private boolean hasArrivals;
  private boolean isOver;
  private boolean isDraining;
  private int openHarnessBundles;

  /** If it {@code restores}, that must be done before anything else. */
  public Subtask(
      ShippedJob shipped, Fragment fragment, Seat seat, boolean restores, Network network) {
    this.fragment = fragment;
    this.seat = seat;
    this.settings = shipped.settings(seat);
    this.job = shipped.translate(settings);
    this.plan = new FragmentPlan(job.enginePlan(), fragment, seat);
    this.engine = new FragmentEngine(plan.build(restores));
    this.exchangeOutputs = new ExchangeOutputs(engine, plan, network, seat.index());
    this.metrics = new ThreadMetrics(job.stepNames());
    this.snapshots = new SubtaskSnapshots(this);
    // A script's events must each be a bundle of their own.
    boolean hasScript =
        job.enginePlan().getNodesList().stream()
            .anyMatch(node -> node.getSource().getIsTestStream());
    this.flushNanos =
        hasScript ? 0 : TimeUnit.MILLISECONDS.toNanos(settings.flink().watermarkMillis());
    this.shares = fragment.kind().isSource() ? null : List.of();
    if (settings.recovery().beginsDraining()) {
      engine.drain();
    }
    MetricsEnvironment.setMetricsSupported(true);
    MetricsEnvironment.setCurrentContainer(metrics);
    ticker.setDaemon(true);
    ticker.start();
  }

  public static int targetOf(byte[] exchangeBuffer) {
    return ByteBuffer.wrap(exchangeBuffer).order(ByteOrder.LITTLE_ENDIAN).getInt(Integer.BYTES);
  }

  private void tick() {
    while (!clock.hasExpired()) {
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(CoarseClock.TICK_MILLIS));
      clock.tick();
    }
  }

  /** Gives a source what {@link SourceShares} or a snapshot made. It reads nothing before. */
  public void begin(List<byte[]> own) throws IOException {
    shares = own;
    if (!own.isEmpty()) {
      job.sourceAt(fragment.head()).restore(SourceShares.join(own));
    }
  }

  public boolean hasBegun() {
    return shares != null;
  }

  boolean hasShares() {
    return shares != null && !shares.isEmpty();
  }

  /** Returns whether {@link #work} should be called now, and not only when it is next due. */
  public boolean receive(int exchangeInput, byte[] exchangeBuffer) {
    if (ExchangeOutputs.announcesDrain(exchangeBuffer)) {
      drain();
      return true;
    }
    boolean isFirst = !hasArrivals;
    hasArrivals = true;
    snapshots.awaitRoom();
    return engine.receive(exchangeInput, exchangeBuffer) || isFirst;
  }

  public void advance(int exchangeInput, long watermark) {
    engine.advance(exchangeInput, watermark);
  }

  /** Ends its unbounded source or truncates its restrictions, and tells the subtasks after it. */
  public void drain() {
    shares = Objects.requireNonNullElse(shares, List.of());
    if (!isDraining && !isOver) {
      isDraining = true;
      exchangeOutputs.announceDrain(seat.targets());
      engine.drain();
    }
  }

  public boolean isOver() {
    return isOver;
  }

  /** Takes a turn. Returns how many nanoseconds may pass before the next. */
  public long work() {
    if (shares == null) {
      return NEVER;
    }
    snapshots.completeIfSettled();
    long start = System.nanoTime();
    boolean isFlushDue = start - flushedNanos >= flushNanos;
    if (isFlushDue) {
      flushExchangeInputs();
      flushedNanos = start;
    }
    long wait = runTasks(start);
    boolean isPassingOn = fragment.kind() == Fragment.Kind.FED && exchangeOutputs.hasNewWatermark();
    if (isFlushDue || isPassingOn || isOver) {
      exchangeOutputs.flush();
    }
    if (hasArrivals || exchangeOutputs.hasNews()) {
      wait = Math.min(wait, Math.max(flushedNanos + flushNanos - System.nanoTime(), 1));
    }
    boolean mustLook = snapshots.isOpen() || (fragment.kind() == Fragment.Kind.LISTENER && !isOver);
    return mustLook ? Math.min(wait, LOOK_NANOS) : wait;
  }

  void flushExchangeInputs() {
    engine.flushExchangeInputs();
    hasArrivals = false;
  }

  /** Input is never left waiting, since nothing else would hold back more of it. */
  private long runTasks(long start) {
    for (; ; ) {
      FragmentEngine.Next next = poll();
      Task task = next.task();
      if (task == null) {
        return next.waitNanos();
      }
      execute(task);
      boolean canPause = fragment.kind().isSource() || task.kind() == Task.Kind.RESUME;
      if (canPause
          && (System.nanoTime() - start > TURN_NANOS || fragment.kind() == Fragment.Kind.SCRIPT)) {
        return 0;
      }
    }
  }

  FragmentEngine.Next poll() {
    if (Thread.currentThread().isInterrupted()) {
      throw new CancellationException("The job has been stopped");
    }
    FragmentEngine.Next next = engine.poll();
    isOver = next.isOver();
    return next;
  }

  void execute(Task local) {
    if (local.node() >= plan.firstExchangeOutput()) {
      exchangeOutputs.ship(local);
      engine.complete(local, Outcome.NONE);
    } else if (local.kind() == Task.Kind.SPLIT_SOURCE && !hasShares()) {
      engine.complete(local, Outcome.splitInto(0));
    } else {
      Task task = local.at(plan.wholeId(local.node()));
      Stage.Runner runner =
          runners.computeIfAbsent(job.stageFor(task), stage -> stage.newRunner(this));
      engine.complete(task, runner.run(task));
      runner.takeFinalizers().forEach(each -> snapshots.acknowledgeOnceSafe(local.node(), each));
      metrics.commit();
    }
  }

  /** Once all of its inputs have ended: runs it to its end, and tears its DoFns down. */
  public void finish() {
    while (!isOver) {
      snapshots.complete();
      long wait = work();
      if (wait == NEVER && !isOver) {
        snapshots.releaseUnstableInput();
      } else if (!isOver) {
        LockSupport.parkNanos(wait);
      }
    }
    exchangeOutputs.empty();
    tearDown();
  }

  /** Tears them all down, and throws what the first to fail threw. */
  private void tearDown() {
    List<Stage.Runner> all = List.copyOf(runners.values());
    runners.clear();
    try (Closer closer = Closer.create()) {
      all.forEach(runner -> closer.register(runner::teardown));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    metrics.commit();
  }

  /** A copy of what it has counted so far. Also logs what the engine has had to say. */
  public MetricsContainerStepMap copyMetrics() {
    MetricsContainerStepMap all = new MetricsContainerStepMap();
    metrics.addTo(all, new MetricsContainerStepMap());
    EngineStatus status = engine.status();
    engineLog.forward(status);
    DropCounters.add(status.getNodes(plan.head()), fragment.name(), all);
    return all;
  }

  @Override
  public void close() throws IOException {
    // In reverse.
    try (Closer closer = Closer.create()) {
      closer.register(engine::close);
      job.resources().forEach(closer::register);
      closer.register(this::tearDown);
      closer.register(clock::expire);
    }
  }

  @Override
  public Engine.Advice relieveDownstream(Task task, Engine.Advice first) {
    Engine.Advice advice = first;
    for (Task next;
        advice == Engine.Advice.HELP_DOWNSTREAM && (next = engine.nextDownstream(task)) != null;
        advice = engine.advise(task)) {
      execute(next);
    }
    // With one thread there is nobody to wait for.
    return advice == Engine.Advice.YIELD ? advice : Engine.Advice.CONTINUE;
  }

  @Override
  public void inHarness(IntConsumer bundle) {
    try {
      bundle.accept(openHarnessBundles++);
    } finally {
      openHarnessBundles--;
    }
  }

  @Override
  public FragmentEngine engine() {
    return engine;
  }

  @Override
  public JobSettings settings() {
    return settings;
  }

  @Override
  public CoarseClock clock() {
    return clock;
  }

  @Override
  public ThreadMetrics metrics() {
    return metrics;
  }
}
