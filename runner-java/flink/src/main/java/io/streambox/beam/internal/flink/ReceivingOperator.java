package io.streambox.beam.internal.flink;

import io.streambox.beam.internal.fragment.Fragment;
import io.streambox.beam.internal.fragment.SerializedJob;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.common.operators.MailboxExecutor;
import org.apache.flink.streaming.api.operators.Input;
import org.apache.flink.streaming.api.operators.MultipleInputStreamOperator;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.LatencyMarker;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.runtime.watermarkstatus.WatermarkStatus;

/**
 * The operator of a fragment whose input is exchange buffers. If the fragment also has work of its
 * own, its last input is a {@link DriverSource} in the same slot, which sends it only barriers.
 */
final class ReceivingOperator extends FragmentOperator
    implements MultipleInputStreamOperator<byte[]> {
  private final MailboxExecutor mailbox;
  private final CompletableFuture<Void> over;
  private final String coLocationKey;
  private boolean isWorkScheduled;

  ReceivingOperator(
      StreamOperatorParameters<byte[]> parameters,
      SerializedJob job,
      Fragment fragment,
      String coLocationKey) {
    super(parameters, job, fragment);
    this.mailbox = parameters.getMailboxExecutor();
    this.coLocationKey =
        coLocationKey + " " + getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
    this.over = EndSignals.endOf(this.coLocationKey);
  }

  @Override
  @SuppressWarnings("rawtypes")
  public List<Input> getInputs() {
    List<Input> inputs = new ArrayList<>();
    while (inputs.size()
        < fragment.exchangeInputs().size()
            + (fragment.kind() == Fragment.Kind.INPUT_DRIVEN ? 0 : 1)) {
      inputs.add(new OperatorInput(inputs.size()));
    }
    return inputs;
  }

  @Override
  void scheduleWork() {
    if (!isWorkScheduled) {
      isWorkScheduled = true;
      mailbox.execute(
          MailboxExecutor.MailOptions.deferrable(), this::runScheduledWork, "StreamBox's work");
    }
  }

  private void runScheduledWork() {
    isWorkScheduled = false;
    work();
  }

  @Override
  void markFinished() {
    over.complete(null);
  }

  @Override
  public void close() throws Exception {
    EndSignals.leave(coLocationKey);
    super.close();
  }

  /**
   * One of the operator's inputs. Each has its own watermark, since a side input's must not hold
   * back the main input's.
   */
  private final class OperatorInput implements Input<byte[]> {
    private final int exchangeInput;

    OperatorInput(int exchangeInput) {
      this.exchangeInput = exchangeInput;
    }

    @Override
    public void processElement(StreamRecord<byte[]> exchangeBuffer) {
      if (subtask().receive(exchangeInput, exchangeBuffer.getValue())) {
        work();
      }
    }

    @Override
    public void processWatermark(Watermark watermark) {
      if (exchangeInput < fragment.exchangeInputs().size()) {
        subtask().advance(exchangeInput, watermark.getTimestamp());
        work();
      }
    }

    /**
     * Does nothing, as no subtask is ever idle. One that has no splits sends the final watermark
     * instead.
     */
    @Override
    public void processWatermarkStatus(WatermarkStatus status) {}

    @Override
    public void processLatencyMarker(LatencyMarker marker) {}

    @Override
    public void setKeyContextElement(StreamRecord<byte[]> exchangeBuffer) {}
  }
}
