package io.streambox.beam.internal.job;

import io.streambox.beam.internal.proto.EngineStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/**
 * The acknowledgements that are waiting for their tasks' output to be safe: sources' checkpoint
 * marks, and DoFns' bundle finalizers. They are taken in the order of their adding. Thread-safe.
 */
final class Finalizers {
  private record Pending(int node, long task, Runnable finalizer) {}

  private final List<Pending> pending = new ArrayList<>();

  /** How many of the first of those the latest checkpoint has the input of. */
  private int covered;

  synchronized void add(int node, long task, Runnable finalizer) {
    pending.add(new Pending(node, task, finalizer));
  }

  synchronized boolean isEmpty() {
    return pending.isEmpty();
  }

  /** As a checkpoint is taken, which has all that the job holds. */
  synchronized void markCovered() {
    covered = pending.size();
  }

  /** Once that checkpoint has been stored. If it never is, they are left for the next. */
  synchronized List<Runnable> takeCovered() {
    List<Pending> safe = pending.subList(0, covered);
    List<Runnable> taken = safe.stream().map(Pending::finalizer).toList();
    safe.clear();
    covered = 0;
    return taken;
  }

  /** For a job without checkpoints that has finished, or has stopped at a savepoint. */
  List<Runnable> takeAll() {
    return take(any -> true);
  }

  /** Those of tasks of which the engine holds nothing more. */
  List<Runnable> takeSettled(EngineStatus status) {
    return take(each -> each.task < status.getNodes(each.node).getFirstUnsettledTask());
  }

  private synchronized List<Runnable> take(Predicate<Pending> isSafe) {
    List<Runnable> taken = pending.stream().filter(isSafe).map(Pending::finalizer).toList();
    pending.removeIf(isSafe);
    return taken;
  }
}
