package io.streambox.beam.internal.status;

import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * A line of progress on a terminal, which is rewritten in place. Only one job of a process shows
 * its line at a time. Not thread-safe.
 */
public final class ProgressLine {
  /** A job shows no line until it has run for this long. */
  public static final long AFTER_MILLIS = 5_000;

  /**
   * Erases the rest of the line and returns the cursor to its start, so that other output
   * overwrites the line.
   */
  private static final String END = "\033[K\r";

  private static final AtomicReference<@Nullable ProgressLine> SHOWN = new AtomicReference<>();

  private final PrintStream terminal;

  ProgressLine(PrintStream terminal) {
    this.terminal = terminal;
  }

  /** Returns null unless standard error is a terminal that can rewrite a line. */
  public static @Nullable ProgressLine onTerminal() {
    String kind = System.getenv("TERM");
    try {
      // System.console() says nothing of standard error.
      String device = Files.readSymbolicLink(Path.of("/proc/self/fd/2")).toString();
      boolean isTerminal = device.startsWith("/dev/pts/") || device.startsWith("/dev/tty");
      return isTerminal && kind != null && !kind.equals("dumb")
          ? new ProgressLine(System.err)
          : null;
    } catch (IOException e) {
      return null;
    }
  }

  public void show(JobStatus.Run run) {
    if (SHOWN.compareAndSet(null, this) || equals(SHOWN.get())) {
      terminal.print(describe(run) + END);
      terminal.flush();
    }
  }

  public void erase() {
    if (SHOWN.compareAndSet(this, null)) {
      terminal.print(END);
      terminal.flush();
    }
  }

  /** Returns text that fits in 80 columns, since a line that wraps cannot be rewritten. */
  public static String describe(JobStatus.Run run) {
    List<NodeStats> sources = run.nodes().stream().filter(node -> node.inputs().isEmpty()).toList();
    // If the sources are only Impulse transforms, the busiest node is the best sign of how much is
    // being read.
    if (sources.stream().allMatch(node -> node.recordsIn() <= 1)) {
      sources =
          run.nodes().stream().max(Comparator.comparing(NodeStats::recordsIn)).stream().toList();
    }
    String text =
        "StreamBox %s: %s records, %s/s"
            .formatted(
                Units.duration(run.elapsedMillis() / 1000),
                Units.count(sources.stream().mapToDouble(node -> (double) node.recordsIn()).sum()),
                Units.count(sources.stream().mapToDouble(NodeStats::inPerSecond).sum()));
    JobStatus.Progress progress = run.progress();
    if (progress == null) {
      return text;
    }
    Long left = progress.secondsLeft();
    return text
        + ", "
        + (int) (100 * progress.fraction())
        + "% read"
        + (left == null ? "" : ", " + Units.duration(left) + " left");
  }
}
