package io.streambox.tests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;

import io.streambox.tests.support.OnCompiledAndFnApiStages;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.zip.GZIPOutputStream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.io.FileIO;
import org.apache.beam.sdk.io.TextIO;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.ValueInSingleWindow;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** TextIO's two ways to read files. The compiled stages read them by the block. */
public class TextReadTest extends OnCompiledAndFnApiStages {
  private static final int LINES_PER_FILE = 5000;

  @Rule public final TemporaryFolder scratch = new TemporaryFolder();

  private final List<String> written = new ArrayList<>();

  /** Writes a plain file, a compressed one and an empty one, and returns their pattern. */
  private String writeFiles(String header, String... delimiters) throws IOException {
    Path folder = scratch.getRoot().toPath();
    Random random = new Random(1);
    for (String name : List.of("plain", "compressed.gz")) {
      StringBuilder text = new StringBuilder("\ufeff" + header);
      for (int i = 0; i < LINES_PER_FILE; i++) {
        String line = name + " \u20ac" + i + "x".repeat(random.nextInt(60));
        written.add(line);
        text.append(line).append(delimiters[random.nextInt(delimiters.length)]);
      }
      try (OutputStream file = Files.newOutputStream(folder.resolve(name));
          OutputStream out = name.endsWith(".gz") ? new GZIPOutputStream(file) : file) {
        out.write(text.toString().getBytes(UTF_8));
      }
    }
    Files.createFile(folder.resolve("empty"));
    return folder + "/*";
  }

  private void assertReadsEachLineOnce(Function<Pipeline, PCollection<String>> read) {
    List<ValueInSingleWindow<String>> lines = run(read).outputs().elements();
    assertEquals(
        written.stream().sorted().toList(),
        lines.stream().map(ValueInSingleWindow::getValue).sorted().toList());
    assertEquals(
        List.of(BoundedWindow.TIMESTAMP_MIN_VALUE),
        lines.stream().map(ValueInSingleWindow::getTimestamp).distinct().toList());
  }

  @Test
  public void readSkipsAHeaderAndTakesAnyLineEnd() throws IOException {
    String files = writeFiles("header\r\n", "\n", "\r", "\r\n");
    assertReadsEachLineOnce(p -> p.apply(TextIO.read().from(files).withSkipHeaderLines(1)));
  }

  @Test
  public void readFilesSkipsAHeaderAndTakesADelimiter() throws IOException {
    String files = writeFiles("header|*|", "|*|");
    assertReadsEachLineOnce(
        p ->
            p.apply(FileIO.match().filepattern(files))
                .apply(FileIO.readMatches())
                .apply(
                    TextIO.readFiles()
                        .withDelimiter("|*|".getBytes(UTF_8))
                        .withSkipHeaderLines(1)));
  }
}
