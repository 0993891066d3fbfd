package io.streambox.tests.parity;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.io.WriteFiles;
import org.apache.beam.sdk.runners.TransformHierarchy;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.values.PCollection;

/**
 * Steps that pause a job at the point where it is to be killed, and report that on standard output.
 * A system property chooses the point, so every attempt at a job has the same pipeline and flags.
 */
final class KillPoints {
  enum Point {
    /** Part of the input has been read, and the rest is read ever more slowly. */
    READING,
    /** Files have their final names, and no checkpoint can have recorded that. */
    FILES_RENAMED
  }

  static final String PROPERTY = "streambox.killPoint";
  static final String SLOWED = "The job has slowed down";
  static final String STALLED = "The job has stalled";

  /** How many records have come from sources in this JVM. */
  static final AtomicInteger RECORDS_READ = new AtomicInteger();

  private KillPoints() {}

  private static boolean isChosen(Point point) {
    return point.name().equals(System.getProperty(PROPERTY));
  }

  private static void stall() throws InterruptedException {
    System.out.println(STALLED);
    Thread.sleep(Long.MAX_VALUE);
  }

  static <T> PCollection<T> afterSource(PCollection<T> records) {
    return records.apply("Pace", ParDo.of(new PaceFn<T>())).setCoder(records.getCoder());
  }

  /** Every file sink has a {@link WriteFiles} inside, which outputs each name after the rename. */
  static void afterFileSinks(Pipeline pipeline) {
    List<PCollection<?>> names = new ArrayList<>();
    pipeline.traverseTopologically(
        new Pipeline.PipelineVisitor.Defaults() {
          @Override
          public void leaveCompositeTransform(TransformHierarchy.Node node) {
            if (node.getTransform() instanceof WriteFiles) {
              names.addAll(node.getOutputs().values());
            }
          }
        });
    for (int i = 0; i < names.size(); i++) {
      names.get(i).apply("Stall" + i, ParDo.of(new StallFn()));
    }
  }

  /**
   * Counts records. If the job is to be killed while reading, this sleeps a millisecond longer for
   * each tenth of the input, and stalls at the last record so that the job cannot finish first.
   */
  private static final class PaceFn<T> extends DoFn<T, T> {
    private static final int SLOW_FROM = Events.COUNT / 10;

    @ProcessElement
    public void process(@Element T record, OutputReceiver<T> out) throws InterruptedException {
      int count = RECORDS_READ.incrementAndGet();
      if (isChosen(Point.READING)) {
        if (count == SLOW_FROM) {
          System.out.println(SLOWED);
        } else if (count == Events.COUNT) {
          stall();
        }
        Thread.sleep(count / SLOW_FROM);
      }
      out.output(record);
    }
  }

  private static final class StallFn extends DoFn<Object, Void> {
    @ProcessElement
    public void process() throws InterruptedException {
      if (isChosen(Point.FILES_RENAMED)) {
        stall();
      }
    }
  }
}
