package io.streambox.tests;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.io.TextIO;
import org.apache.beam.sdk.testing.PAssert;
import org.apache.beam.sdk.testing.TestPipeline;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.IntervalWindow;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.PCollection;
import org.joda.time.Duration;
import org.joda.time.Instant;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** The runner as users' own tests meet it: through TestPipeline, with PAssert and files. */
public class TestPipelineTest {
  @Rule public final TestPipeline pipeline = TestPipeline.create();
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  @Test
  public void aWrongAssertionFails() {
    PAssert.that(pipeline.apply(Create.of(1, 2))).containsInAnyOrder(1, 3);
    assertThat(
        assertThrows(AssertionError.class, pipeline::run).getMessage(), containsString("<3>"));
  }

  @Test
  public void assertionsSeeWindowsAndPanes() {
    PCollection<Long> sums =
        pipeline
            .apply(Create.timestamped(List.of(1L, 2L, 4L), List.of(0L, 9L, 10L)))
            .apply(Window.into(FixedWindows.of(Duration.millis(10))))
            .apply(Sum.longsGlobally().withoutDefaults());
    PAssert.that(sums)
        .inOnTimePane(new IntervalWindow(Instant.ofEpochMilli(0), Instant.ofEpochMilli(10)))
        .containsInAnyOrder(3L);
    PAssert.that(sums)
        .inOnlyPane(new IntervalWindow(Instant.ofEpochMilli(10), Instant.ofEpochMilli(20)))
        .containsInAnyOrder(4L);
    pipeline.run();
  }

  @Test
  public void textFilesAreSplitReadAndWritten() throws IOException {
    List<String> lines = IntStream.range(0, 50_000).mapToObj(i -> "żółw " + i).sorted().toList();
    Path input = Files.write(folder.newFile().toPath(), lines);
    Path output = folder.newFolder().toPath();
    pipeline
        .apply(TextIO.read().from(input.toString()))
        .apply(TextIO.write().to(output.resolve("part").toString()));
    pipeline.run();
    List<String> written = new ArrayList<>();
    try (Stream<Path> parts = Files.list(output)) {
      for (Path part : parts.toList()) {
        written.addAll(Files.readAllLines(part));
      }
    }
    Collections.sort(written);
    assertEquals(lines, written);
  }

  @Test
  public void aMissingFileIsNamed() {
    pipeline.apply(TextIO.read().from(folder.getRoot() + "/absent.txt"));
    assertThat(
        assertThrows(Pipeline.PipelineExecutionException.class, pipeline::run).getMessage(),
        containsString("absent.txt"));
  }
}
