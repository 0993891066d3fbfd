package io.streambox.benchmarks.check;

import io.streambox.benchmarks.source.SourceListener;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.stream.Stream;

/**
 * Measures and pauses a run whose tasks are in other processes of this machine, through files in
 * one folder. Its methods throw UncheckedIOException.
 *
 * <p>The file "start" has the time of the first record. The file "end" has the time of the last
 * result, the number of results and their checksum. The file "hold" asks the sources to pause, and
 * "holding" says that one has paused.
 */
public record SharedFolder(String path) implements SourceListener {
  /**
   * The index of the record before which the sources pause. With {@code Timing.USUAL}, this
   * record's watermark would close the first whole window.
   */
  private static final long FIRST_HELD_INDEX = 1_100_000;

  private Path file(String name) {
    return Path.of(path, name);
  }

  /** Creates a file atomically, unless it exists already. */
  private void writeOnce(String name, String text) {
    try {
      Path temporary =
          Files.writeString(
              Files.createTempFile(Files.createDirectories(Path.of(path)), name, ""), text);
      if (!Files.exists(file(name))) {
        Files.move(temporary, file(name), StandardCopyOption.ATOMIC_MOVE);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private long[] numbersIn(String name) {
    try {
      return Stream.of(Files.readString(file(name)).split(" ", -1))
          .mapToLong(Long::parseLong)
          .toArray();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Makes the sources pause after a little over a million records, while a window is open. */
  public void hold() {
    writeOnce("hold", "");
  }

  public boolean isHolding() {
    return Files.exists(file("holding"));
  }

  public void release() {
    file("hold").toFile().delete();
  }

  /**
   * Returns the index of the first record that a reader may not read yet. {@code index} is that of
   * its next record.
   */
  @Override
  public long firstUnreadableIndex(long index) {
    if (!Files.exists(file("hold"))) {
      return Long.MAX_VALUE;
    }
    if (index >= FIRST_HELD_INDEX && !isHolding()) {
      writeOnce("holding", "");
    }
    return FIRST_HELD_INDEX;
  }

  @Override
  public void onReaderStart() {
    writeOnce("start", Long.toString(System.currentTimeMillis()));
  }

  @Override
  public void onWatermarkPassed(long windowEndMillis, long recordsSinceLastReport) {}

  void onEnd(Digest digest) {
    writeOnce("end", System.currentTimeMillis() + " " + digest.results() + " " + digest.checksum());
  }

  /** Returns the digest and deletes its file, so that another run can write its own. */
  public Digest takeDigest() {
    long[] end = numbersIn("end");
    file("end").toFile().delete();
    return new Digest(end[1], end[2]);
  }

  /** Returns the time from the first record to the last result. */
  public double seconds() {
    return (numbersIn("end")[0] - numbersIn("start")[0]) / 1e3;
  }
}
