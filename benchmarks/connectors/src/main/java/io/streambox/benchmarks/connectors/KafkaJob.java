package io.streambox.benchmarks.connectors;

import static org.apache.beam.sdk.values.TypeDescriptors.kvs;
import static org.apache.beam.sdk.values.TypeDescriptors.longs;
import static org.apache.beam.sdk.values.TypeDescriptors.strings;

import io.streambox.benchmarks.jobs.WorkloadJob;
import io.streambox.benchmarks.source.Timing;
import io.streambox.benchmarks.workloads.Order;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.io.jdbc.JdbcIO;
import org.apache.beam.sdk.io.kafka.KafkaIO;
import org.apache.beam.sdk.io.kafka.KafkaRecord;
import org.apache.beam.sdk.io.kafka.TimestampPolicy;
import org.apache.beam.sdk.options.Description;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.options.StreamingOptions;
import org.apache.beam.sdk.schemas.JavaFieldSchema;
import org.apache.beam.sdk.schemas.annotations.DefaultSchema;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.Filter;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.Values;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.IntervalWindow;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.joda.time.Duration;
import org.joda.time.Instant;

/**
 * A streaming job that reads orders as JSON from Kafka, sums each item's quantity in windows of a
 * second, and inserts the sums into PostgreSQL. It ends once each partition has given {@link #END}.
 */
public final class KafkaJob {
  static final String TOPIC = "orders";

  /** The value of each partition's last record. */
  static final String END = "";

  /** The flags besides the runner's own. */
  public interface Options extends StreamingOptions {
    String getBroker();

    void setBroker(String address);

    @Description("The JDBC URL, with the user's name")
    String getDatabase();

    void setDatabase(String url);

    @Description("The file of that user's password, which other users could read in a flag")
    String getPasswordFile();

    void setPasswordFile(String file);
  }

  /** A row of the table. */
  @DefaultSchema(JavaFieldSchema.class)
  public static class Total {
    public long windowStartMillis;
    public String item = "";
    public long quantity;
  }

  private KafkaJob() {}

  public static void main(String[] args) throws IOException {
    Options options = PipelineOptionsFactory.fromArgs(args).as(Options.class);
    options.setStreaming(true);
    Pipeline pipeline = Pipeline.create(options);
    pipeline
        .apply(
            "Read",
            KafkaIO.<String, String>read()
                .withBootstrapServers(options.getBroker())
                .withTopic(TOPIC)
                .withKeyDeserializer(StringDeserializer.class)
                .withValueDeserializer(StringDeserializer.class)
                .withConsumerConfigUpdates(Map.of("auto.offset.reset", "earliest"))
                .withTimestampPolicyFactory(
                    (partition, lastWatermark) -> new UntilEnd(lastWatermark.orElse(Instant.EPOCH)))
                .withoutMetadata())
        .apply(Values.create())
        .apply(Filter.by(value -> !value.equals(END)))
        .apply("Parse", ParDo.of(new ParseJsonFn<>(Order.class)))
        .apply(
            "Quantity",
            MapElements.into(kvs(strings(), longs()))
                .via(order -> KV.of(order.item, (long) order.quantity)))
        .apply(Window.into(FixedWindows.of(Duration.millis(Timing.WINDOW_MILLIS))))
        .apply(Sum.longsPerKey())
        .apply("Total", ParDo.of(new TotalFn()))
        .apply("Insert", insert(options));
    WorkloadJob.runToItsEnd(pipeline);
  }

  private static JdbcIO.Write<Total> insert(Options options) throws IOException {
    return JdbcIO.<Total>write()
        .withDataSourceConfiguration(
            JdbcIO.DataSourceConfiguration.create("org.postgresql.Driver", options.getDatabase())
                .withPassword(Files.readString(Path.of(options.getPasswordFile()))))
        .withStatement("INSERT INTO totals VALUES (?, ?, ?)")
        .withPreparedStatementSetter(
            (total, statement) -> {
              statement.setLong(1, total.windowStartMillis);
              statement.setString(2, total.item);
              statement.setLong(3, total.quantity);
            });
  }

  static final class TotalFn extends DoFn<KV<String, Long>, Total> {
    @ProcessElement
    public void process(
        @Element KV<String, Long> sum, IntervalWindow window, OutputReceiver<Total> out) {
      Total total = new Total();
      total.windowStartMillis = window.start().getMillis();
      total.item = sum.getKey();
      total.quantity = sum.getValue();
      out.output(total);
    }
  }

  /**
   * The watermark of a partition whose records are in order. KafkaIO's own policies follow the
   * clock once a partition is idle, so the job would never end.
   */
  private static final class UntilEnd extends TimestampPolicy<String, String> {
    private Instant watermark;

    UntilEnd(Instant watermark) {
      this.watermark = watermark;
    }

    @Override
    public Instant getTimestampForRecord(
        PartitionContext context, KafkaRecord<String, String> record) {
      Instant time = Instant.ofEpochMilli(record.getTimestamp());
      watermark = record.getKV().getValue().equals(END) ? BoundedWindow.TIMESTAMP_MAX_VALUE : time;
      return time;
    }

    @Override
    public Instant getWatermark(PartitionContext context) {
      return watermark;
    }
  }
}
