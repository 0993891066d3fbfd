package io.streambox.beam.internal.flink;

import io.streambox.beam.internal.fragment.Fragment;
import io.streambox.beam.internal.fragment.SerializedJob;
import java.io.IOException;
import java.util.List;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.jspecify.annotations.Nullable;

/**
 * The operator of a fragment whose head is a source. It is chained to a {@link DriverReader}, whose
 * only record is the reader object itself. Each time that record arrives, the operator runs the
 * engine's tasks for a short while.
 */
final class ReadingOperator extends FragmentOperator
    implements OneInputStreamOperator<DriverReader, byte[]> {
  /** The reader that drives this operator, or null until the reader has first emitted itself. */
  private @Nullable DriverReader driver;

  ReadingOperator(
      StreamOperatorParameters<byte[]> parameters, SerializedJob job, Fragment fragment) {
    super(parameters, job, fragment);
  }

  @Override
  public void processElement(StreamRecord<DriverReader> element) throws IOException {
    driver = element.getValue();
    if (!subtask().hasBegun()) {
      subtask().begin(driver.splits());
    }
    work();
  }

  @Override
  void scheduleWork() {
    if (driver != null) {
      driver.wake();
    }
  }

  @Override
  void markFinished() {
    if (driver != null) {
      driver.markFinished();
    }
  }

  @Override
  void storeSplits(List<byte[]> splits) {
    if (driver != null) {
      driver.setSplits(splits);
    }
  }

  /** Ignores the driver's watermark, which means nothing. The subtask sends its own watermarks. */
  @Override
  public void processWatermark(Watermark watermark) {}

  /**
   * Returns false, since the operator is keyed only to get key groups, and its records have no key.
   */
  @Override
  public boolean hasKeyContext1() {
    return false;
  }
}
