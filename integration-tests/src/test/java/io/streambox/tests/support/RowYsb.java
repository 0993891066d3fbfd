package io.streambox.tests.support;

import io.streambox.beam.StreamBoxOptions;
import io.streambox.beam.StreamBoxRunner;
import io.streambox.beam.transforms.LookUp;
import io.streambox.beam.transforms.StreamIO;
import io.streambox.beam.transforms.Where;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.LongStream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.transforms.Group;
import org.apache.beam.sdk.schemas.transforms.Select;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.Row;
import org.joda.time.Duration;
import org.joda.time.Instant;

/**
 * The Yahoo Streaming Benchmark (YSB), with its rows sent by another process. It counts the views
 * of ads, which are the events of type 0, by campaign and window. It needs no JUnit, so that the
 * virtual machine of integration-tests/knl can run it.
 */
public final class RowYsb {
  private static final int EVENTS = 60_000;
  private static final long ADS = 1000;
  private static final long CAMPAIGNS = 100;
  private static final long WINDOW_MILLIS = 10_000;
  private static final Schema EVENT =
      Schema.builder()
          .addInt64Field("user")
          .addInt64Field("ad")
          .addInt64Field("type")
          .addDateTimeField("time")
          .build();
  private static final Schema AD =
      Schema.builder().addInt64Field("ad").addInt64Field("campaign").build();

  private static final Map<String, Long> COUNTED = new ConcurrentHashMap<>();

  private RowYsb() {}

  /** Takes the address to listen at, and then the job's flags. */
  public static void main(String[] args) throws IOException {
    check(args[0], Arrays.copyOfRange(args, 1, args.length));
    System.out.println("YSB was right over " + args[0]);
  }

  public static synchronized void check(String address, String... flags) throws IOException {
    Random random = new Random(1);
    List<Row> events = new ArrayList<>();
    Map<String, Long> expected = new HashMap<>();
    for (long time = 0; time < EVENTS; time++) {
      long ad = random.nextLong(ADS);
      long type = random.nextLong(3);
      events.add(
          Row.withSchema(EVENT)
              .attachValues(random.nextLong(), ad, type, Instant.ofEpochMilli(time)));
      if (type == 0) {
        expected.merge(time / WINDOW_MILLIS + " " + ad % CAMPAIGNS, 1L, Long::sum);
      }
    }
    COUNTED.clear();
    try (RowSender sender = new RowSender(address, events)) {
      assertNativeBeforeSink(run(sender.address, flags));
    }
    if (!COUNTED.equals(expected)) {
      throw new AssertionError("expected " + expected + " but counted " + COUNTED);
    }
  }

  /**
   * Fails if the EXPLAIN text has a step that is not native, other than those named Sink or Gather,
   * with which the tests collect their results.
   */
  public static void assertNativeBeforeSink(String plan) {
    List<String> steps =
        plan.lines().filter(line -> line.startsWith("    ")).map(String::strip).toList();
    if (steps.isEmpty()
        || !steps.stream().allMatch(step -> step.matches("native .*|compiled +(Sink|Gather).*"))) {
      throw new AssertionError("not all native:\n" + plan);
    }
  }

  private static String run(String address, String... flags) {
    StreamBoxOptions options = PipelineOptionsFactory.fromArgs(flags).as(StreamBoxOptions.class);
    options.setRunner(StreamBoxRunner.class);
    options.setStreamboxExplain(true);
    Pipeline pipeline = Pipeline.create(options);
    List<Row> ads =
        LongStream.range(0, ADS)
            .mapToObj(ad -> Row.withSchema(AD).attachValues(ad, ad % CAMPAIGNS))
            .toList();
    pipeline
        .apply(StreamIO.read(address, EVENT).withMaxDelay(Duration.ZERO))
        .apply(Where.field("type").isEqualTo(0))
        .apply(Select.fieldNames("ad", "time"))
        .apply(LookUp.in(AD, ads).on("ad"))
        .apply(Window.into(FixedWindows.of(Duration.millis(WINDOW_MILLIS))))
        .apply(Group.<Row>byFieldNames("campaign").aggregateField("ad", Count.combineFn(), "views"))
        .apply("Sink", ParDo.of(new SinkFn()));
    ByteArrayOutputStream plan = new ByteArrayOutputStream();
    PrintStream console = System.out;
    System.setOut(new PrintStream(plan, true, StandardCharsets.UTF_8));
    try {
      pipeline.run().waitUntilFinish();
    } finally {
      System.setOut(console);
    }
    return plan.toString(StandardCharsets.UTF_8);
  }

  static final class SinkFn extends DoFn<Row, Void> {
    @ProcessElement
    public void process(@Element Row row, @Timestamp Instant time) {
      String key = time.getMillis() / WINDOW_MILLIS + " " + row.getRow("key").getInt64("campaign");
      COUNTED.merge(key, row.getRow("value").getInt64("views"), Long::sum);
    }
  }
}
