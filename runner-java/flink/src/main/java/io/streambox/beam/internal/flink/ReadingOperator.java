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

/** A fragment whose head is a source. It is chained to its pacer, which gives it its turns. */
final class ReadingOperator extends FragmentOperator
    implements OneInputStreamOperator<DriverReader, byte[]> {
  /** Null until its first turn. */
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

  /** The pacer's means nothing. */
  @Override
  public void processWatermark(Watermark watermark) {}

  @Override
  public boolean hasKeyContext1() {
    return false;
  }
}
