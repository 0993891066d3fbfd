package io.streambox.beam.internal.beam.pipeline;

import static org.junit.Assert.assertEquals;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.Test;

/** Checks that the table in the manual lists the capabilities that the translators declare. */
public class CapabilitiesTest {
  private static final Path PAGE = Path.of("../../docs/capabilities.md");
  private static final String HEADING =
      "| Feature | By default | With `--streamboxStages=fnapi` | Notes |\n|---|---|---|---|\n";

  @Test
  public void theTableListsWhatTheTranslatorsDeclare() throws IOException {
    String page = Files.readString(PAGE);
    StringBuilder wanted = new StringBuilder(page.substring(0, page.indexOf(HEADING)) + HEADING);
    for (TransformTranslator translator : Translation.REGISTRY) {
      for (Capability line : translator.capabilities()) {
        wanted.append(
            String.join(
                " | ",
                "| " + line.feature(),
                line.byDefault(),
                line.withFnApi(),
                line.note() + " |\n"));
      }
    }
    if (Boolean.getBoolean("streambox.writeDocs")) {
      Files.writeString(PAGE, wanted);
    }
    assertEquals(
        "Rewrite it with -Dstreambox.writeDocs", wanted.toString(), Files.readString(PAGE));
  }
}
