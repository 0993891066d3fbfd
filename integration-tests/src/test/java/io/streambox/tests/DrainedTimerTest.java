package io.streambox.tests;

import static org.junit.Assert.assertEquals;

import io.streambox.beam.internal.job.RunningJob;
import io.streambox.tests.support.GapFillingFn;
import io.streambox.tests.support.Outputs;
import io.streambox.tests.support.Runs;
import io.streambox.tests.support.ScriptedSource;
import java.util.List;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.coders.VarLongCoder;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Reshuffle;
import org.apache.beam.sdk.values.KV;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/** An event-time timer that loops for ever, in a job that is drained. */
public class DrainedTimerTest {
  @Rule public final Timeout timeout = Timeout.seconds(300);

  private static final class AppendCauseFn extends DoFn<String, String> {
    @ProcessElement
    public void process(ProcessContext context) {
      context.output(context.element() + " " + context.causedByDrain());
    }
  }

  /**
   * Drains a job in which the timer of a {@link GapFillingFn} ticks every 100 ms, once the three
   * ticks before its watermark of 250 have come. Each output is the time of a tick, and whether the
   * timer and then the next step saw a drain as its cause. If {@code heedsDrain}, the timer stops
   * setting itself when it sees a drain.
   */
  private static Runs.Run<String> drainTicks(boolean heedsDrain) throws InterruptedException {
    Pipeline pipeline = Runs.pipeline();
    List<ScriptedSource.Event<KV<Long, Long>>> script =
        List.of(
            ScriptedSource.at(0, KV.of(1L, 1L)),
            ScriptedSource.watermark(250),
            ScriptedSource.idle());
    Outputs<String> ticks =
        Outputs.of(
            pipeline
                .apply(
                    ScriptedSource.read(
                        KvCoder.of(VarLongCoder.of(), VarLongCoder.of()), List.of(script)))
                .apply(ParDo.of(new GapFillingFn(heedsDrain)))
                .apply(Reshuffle.viaRandomKey())
                .apply(ParDo.of(new AppendCauseFn())));
    PipelineResult job = pipeline.run();
    Runs.await(() -> ticks.values().size() == 3 || job.getState().isTerminal());
    ((RunningJob) job).beginDraining();
    assertEquals(PipelineResult.State.DONE, job.waitUntilFinish());
    return new Runs.Run<>(ticks, /* plan= */ "", job);
  }

  @Test
  public void aDrainShowsInTheTimersThatItFiresAndInTheirOutput() throws Exception {
    Runs.Run<String> run = drainTicks(/* heedsDrain= */ true);
    assertEquals(
        List.of(
            "0 NORMAL NORMAL",
            "100 NORMAL NORMAL",
            "200 NORMAL NORMAL",
            "300 CAUSED_BY_DRAIN CAUSED_BY_DRAIN"),
        run.outputs().values().stream().sorted().toList());
    assertEquals(0, Runs.counter(run.result(), "droppedTimers"));
  }

  @Test
  public void aDrainEndsALoopThatTakesNoNoticeOfIt() throws Exception {
    assertEquals(1, Runs.counter(drainTicks(/* heedsDrain= */ false).result(), "droppedTimers"));
  }
}
