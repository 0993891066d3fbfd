package io.streambox.tests.kafka;

import java.util.Map;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.io.TextIO;
import org.apache.beam.sdk.io.kafka.KafkaIO;
import org.apache.beam.sdk.io.kafka.KafkaRecord;
import org.apache.beam.sdk.io.kafka.TimestampPolicy;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.IntervalWindow;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.joda.time.Duration;
import org.joda.time.Instant;

/** Counts a topic's keys by the second into files, and copies its records to another topic. */
public final class CountAndCopy {
  /** The flags besides the runner's own. */
  public interface Options extends PipelineOptions {
    String getBroker();

    void setBroker(String address);

    String getTopic();

    void setTopic(String topic);

    String getCopyTo();

    void setCopyTo(String topic);

    String getOutput();

    void setOutput(String prefix);
  }

  private CountAndCopy() {}

  public static void main(String[] args) {
    Options options = PipelineOptionsFactory.fromArgs(args).as(Options.class);
    Pipeline pipeline = Pipeline.create(options);
    PCollection<KV<String, String>> records =
        pipeline.apply(
            "Read",
            KafkaIO.<String, String>read()
                .withBootstrapServers(options.getBroker())
                .withTopic(options.getTopic())
                .withKeyDeserializer(StringDeserializer.class)
                .withValueDeserializer(StringDeserializer.class)
                .withConsumerConfigUpdates(Map.of("auto.offset.reset", "earliest"))
                .withTimestampPolicyFactory(
                    (partition, lastWatermark) -> new InOrder(lastWatermark.orElse(Instant.EPOCH)))
                .withoutMetadata());
    records.apply(
        "Copy",
        KafkaIO.<String, String>write()
            .withBootstrapServers(options.getBroker())
            .withTopic(options.getCopyTo())
            .withKeySerializer(StringSerializer.class)
            .withValueSerializer(StringSerializer.class));
    records
        .apply(Window.into(FixedWindows.of(Duration.standardSeconds(1))))
        .apply("Count", Count.perKey())
        .apply("Format", ParDo.of(new FormatFn()))
        .apply(
            "Write", TextIO.write().to(options.getOutput()).withWindowedWrites().withNumShards(1));
    System.out.println(pipeline.run().waitUntilFinish());
  }

  /**
   * A timestamp policy that ignores the clock. KafkaIO's own policy follows the clock while a
   * partition is idle, which would make these records from the past late.
   */
  static final class InOrder extends TimestampPolicy<String, String> {
    private Instant latest;

    InOrder(Instant latest) {
      this.latest = latest;
    }

    @Override
    public Instant getTimestampForRecord(
        PartitionContext context, KafkaRecord<String, String> record) {
      latest = Instant.ofEpochMilli(record.getTimestamp());
      return latest;
    }

    @Override
    public Instant getWatermark(PartitionContext context) {
      return latest;
    }
  }

  static final class FormatFn extends DoFn<KV<String, Long>, String> {
    @ProcessElement
    public void process(
        @Element KV<String, Long> count, IntervalWindow window, OutputReceiver<String> out) {
      out.output(window.start().getMillis() + " " + count.getKey() + " " + count.getValue());
    }
  }
}
