package io.streambox.beam.internal.step;

import java.util.ArrayList;
import java.util.List;

/** Gives each element to all that read its PCollection. Thread-safe. */
public final class FanOut {
  private final List<ClassCopy<Receiver>> forks = new ArrayList<>();

  public FanOut(int readers) {
    for (int i = 1; i < readers; i++) {
      forks.add(ClassCopy.ofReceiver(ForkStep.class));
    }
  }

  public Receiver to(List<Receiver> readers) {
    return readers.isEmpty() ? Receiver.DISCARD : tree(readers, 0, readers.size());
  }

  /** Balanced, so that thousands of readers do not make a deep stack. */
  private Receiver tree(List<Receiver> readers, int from, int to) {
    int middle = (from + to) / 2;
    return middle == from
        ? readers.get(from)
        : forks.get(middle - 1).newInstance(tree(readers, from, middle), tree(readers, middle, to));
  }
}
