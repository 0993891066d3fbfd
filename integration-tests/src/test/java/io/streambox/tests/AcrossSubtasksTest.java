package io.streambox.tests;

import static org.junit.Assert.assertEquals;

import io.streambox.tests.support.MiniFlink;
import io.streambox.tests.support.Outputs;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Collections;
import java.util.Set;
import java.util.function.Function;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.io.TextIO;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.GroupIntoBatches;
import org.apache.beam.sdk.transforms.Keys;
import org.apache.beam.sdk.transforms.ToString;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.PCollection;
import org.joda.time.Duration;
import org.joda.time.Instant;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;

/** What connectors rely on still holds where a Flink cluster's exchanges lie between the steps. */
public class AcrossSubtasksTest {
  private static final int PARALLELISM = 3;

  @Rule public final Timeout timeout = Timeout.seconds(300);
  @Rule public final TemporaryFolder scratch = new TemporaryFolder();

  private static <T> Set<T> outputsOf(Function<Pipeline, PCollection<T>> query, String... flags) {
    Pipeline pipeline = MiniFlink.shared().pipeline(flags);
    Outputs<T> outputs = Outputs.of(query.apply(pipeline));
    assertEquals(PipelineResult.State.DONE, pipeline.run().waitUntilFinish());
    return Set.copyOf(outputs.values());
  }

  @Test
  public void aTableThatOneBundleLoadsIsOnePane() {
    // Every main record is 0, and must see all 20,000 entries of the side input.
    assertEquals(
        Set.of("0:20000"), outputsOf(SideInputTest::sizesOfALoadedTable, "--parallelism=2"));
  }

  @Test
  public void aKeyHasAShardForEachSubtask() throws IOException {
    File settings = scratch.newFolder();
    Files.writeString(
        settings.toPath().resolve("config.yaml"), "parallelism.default: " + PARALLELISM);
    Set<?> shards =
        outputsOf(
            p ->
                p.apply(Create.of(Collections.nCopies(100, 0L)))
                    .apply(WithKeys.of("key"))
                    .apply(GroupIntoBatches.<String, Long>ofSize(2).withShardedKey())
                    .apply(Keys.create()),
            "--flinkConfDir=" + settings);
    assertEquals(PARALLELISM, shards.size());
  }

  @Test
  public void aWindowOfABatchIsOneWholeFile() throws IOException {
    File out = scratch.newFolder();
    Pipeline pipeline =
        MiniFlink.shared().pipeline("--parallelism=" + PARALLELISM, "--checkpointingInterval=200");
    pipeline
        .apply(GenerateSequence.from(0).to(5000).withTimestampFn(Instant::ofEpochMilli))
        .apply(ToString.elements())
        .apply(Window.into(FixedWindows.of(Duration.standardHours(1))))
        .apply(TextIO.write().to(out + "/part").withWindowedWrites());
    assertEquals(PipelineResult.State.DONE, pipeline.run().waitUntilFinish());
    assertEquals(1, out.list().length);
    assertEquals(5000, Set.copyOf(Files.readAllLines(out.listFiles()[0].toPath())).size());
  }
}
