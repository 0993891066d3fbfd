package io.streambox.benchmarks.driver;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsInAnyOrder;
import static org.junit.Assert.assertEquals;

import io.streambox.beam.transforms.StreamIO;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.joda.time.Duration;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/**
 * Tests StreamIO on the Flink runner, which is on this module's test classpath. StreamIOTest covers
 * the details.
 */
public final class StreamIOOnFlinkSuite {
  private static final Queue<String> RESULTS = new ConcurrentLinkedQueue<>();

  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  @Test(timeout = 180_000)
  public void readsASenderToItsEnd() throws Exception {
    List<String> flags = new ArrayList<>(Runner.FLINK.flags(Path.of("").toAbsolutePath()));
    flags.add("--parallelism=2");
    Pipeline pipeline =
        Pipeline.create(PipelineOptionsFactory.fromArgs(flags.toArray(String[]::new)).create());
    String address = "shm://test-" + UUID.randomUUID();
    Schema schema = Schema.builder().addDateTimeField("time").addStringField("user").build();
    StreamIO.Result read = pipeline.apply(StreamIO.read(address, schema).withDeadLetters());
    read.rows()
        .apply(MapElements.into(TypeDescriptors.strings()).via(row -> row.getString("user")))
        .apply(Window.into(FixedWindows.of(Duration.standardSeconds(1))))
        .apply(Count.perElement())
        .apply(
            MapElements.into(TypeDescriptors.booleans())
                .via(count -> RESULTS.add(count.getKey() + "=" + count.getValue())));
    read.deadLetters()
        .apply(
            MapElements.into(TypeDescriptors.booleans())
                .via(letter -> RESULTS.add(letter.getString("reason"))));

    Path file = folder.getRoot().toPath().resolve("clicks.csv");
    Files.writeString(file, "time,user\n1,ann\n2,bob\n,cy\n3,ann\n1001,ann\n");
    // --patience is the number of seconds for which the sender tries to connect.
    Process sender =
        new ProcessBuilder("../dist/bin/streambox-send", address, file.toString(), "--patience=150")
            .start();
    try {
      assertEquals(PipelineResult.State.DONE, pipeline.run().waitUntilFinish());
      assertEquals(0, sender.waitFor());
    } finally {
      sender.destroyForcibly();
    }
    assertThat(
        RESULTS,
        containsInAnyOrder(
            "ann=2", "bob=1", "ann=1", "line 4: field 'time' is empty, and is not nullable"));
  }
}
