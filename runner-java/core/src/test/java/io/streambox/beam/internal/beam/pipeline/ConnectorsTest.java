package io.streambox.beam.internal.beam.pipeline;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.matchesPattern;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.Assert.assertEquals;

import io.streambox.beam.internal.proto.Stored;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.io.FileIO;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.io.TextIO;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.Distinct;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.Filter;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.PeriodicImpulse;
import org.apache.beam.sdk.transforms.display.DisplayData;
import org.apache.beam.sdk.util.construction.PipelineTranslation;
import org.junit.Test;

/**
 * Checks which edits of a pipeline count as changes to its sources and sinks. Such changes show
 * that a checkpoint belongs to another job.
 */
public class ConnectorsTest {
  private static Stored.Connectors describe(Consumer<Pipeline> steps) {
    Pipeline pipeline = Pipeline.create();
    steps.accept(pipeline);
    return Connectors.of(PipelineTranslation.toProto(pipeline));
  }

  private static String changes(Consumer<Pipeline> before, Consumer<Pipeline> after) {
    return String.join("\n", Connectors.changes(describe(before), describe(after)));
  }

  private static Consumer<Pipeline> copy(String from, String to) {
    return pipeline ->
        pipeline.apply("In", TextIO.read().from(from)).apply("Out", TextIO.write().to(to));
  }

  private static Consumer<Pipeline> matchAndWrite(String from, String to) {
    return pipeline ->
        pipeline
            .apply("In", FileIO.match().filepattern(from))
            .apply(FileIO.readMatches())
            .apply(TextIO.readFiles())
            .apply("Out", FileIO.<String>write().via(TextIO.sink()).to(to));
  }

  private static Consumer<Pipeline> create(String... values) {
    return pipeline -> pipeline.apply("In", Create.of(List.of(values)));
  }

  private static Consumer<Pipeline> count(long to) {
    return pipeline -> pipeline.apply("In", GenerateSequence.from(0).to(to));
  }

  @Test
  public void buildingAPipelineAgainIsNotAChange() {
    for (Consumer<Pipeline> steps :
        List.of(
            copy("/a", "/b"),
            matchAndWrite("/a", "/b"),
            create("x"),
            create("x", "y"),
            count(5),
            pipeline -> pipeline.apply("Tick", PeriodicImpulse.create()))) {
      assertEquals("", changes(steps, steps));
    }
  }

  @Test
  public void addingStepsBetweenTheSourceAndTheSinkIsNotAChange() {
    assertEquals(
        "",
        changes(
            copy("/a", "/b"),
            pipeline ->
                pipeline
                    .apply("In", TextIO.read().from("/a"))
                    .apply(Filter.by(String::isEmpty))
                    .apply(Distinct.create())
                    .apply("Out", TextIO.write().to("/b"))));
  }

  @Test
  public void aPathThatHasChangedIsNamed() {
    assertEquals(
        "'In': filePattern was /a, and is now /c", changes(copy("/a", "/b"), copy("/c", "/b")));
    assertThat(
        changes(copy("/a", "/b"), copy("/a", "/d")),
        startsWith("'Out': filePrefix was /b, and is now /d"));
    assertThat(
        changes(matchAndWrite("/a", "/b"), matchAndWrite("/c", "/b")),
        startsWith("'In': filePattern was /a, and is now /c"));
    assertThat(
        changes(matchAndWrite("/a", "/b"), matchAndWrite("/a", "/d")),
        matchesPattern("'Out.*': its directory was /b.*, and is now /d.*"));
    assertThat(
        changes(
            pipeline -> pipeline.apply("In", TextIO.read().from("/a")),
            pipeline -> pipeline.apply("In", TextIO.read().from("/a").withSkipHeaderLines(1))),
        containsString("skipHeaderLines has changed"));
  }

  @Test
  public void aChangeToInputThatIsInThePipelineItselfIsNamed() {
    assertThat(changes(count(5), count(6)), containsString("was 5, and is now 6"));
    assertThat(changes(create("x"), create("y")), startsWith("'In"));
    assertThat(changes(create("x", "y"), create("x", "z")), startsWith("'In"));
  }

  @Test
  public void aChangedPathIsNoticedEvenIfItHasARandomId() {
    String one = "/" + UUID.randomUUID();
    String other = "/" + UUID.randomUUID();
    assertThat(changes(copy(one, "/b"), copy(other, "/b")), containsString(other));
    assertThat(changes(matchAndWrite("/a", one), matchAndWrite("/a", other)), startsWith("'Out"));
  }

  private static final class StoreFn extends DoFn<String, String> {
    private final String url;

    StoreFn(String url) {
      this.url = url;
    }

    @ProcessElement
    public void process() {}

    @Override
    public void populateDisplayData(DisplayData.Builder shown) {
      shown.add(DisplayData.item("jdbcUrl", url));
    }
  }

  private static Consumer<Pipeline> store(String url) {
    return pipeline ->
        pipeline
            .apply(Create.of("x"))
            .apply("Store", ParDo.of(new StoreFn(url)))
            .apply(Count.globally());
  }

  @Test
  public void anotherDatabaseIsAChangeButAnotherPasswordIsNot() {
    assertEquals(
        "",
        changes(
            store("jdbc:x://me:old@a/b?password=old"), store("jdbc:x://me:new@a/b?password=new")));
    assertEquals(
        "'Store': jdbcUrl was jdbc:x://a/b?, and is now jdbc:x://a/c",
        changes(store("jdbc:x://a/b?password=old"), store("jdbc:x://a/c")));
  }
}
