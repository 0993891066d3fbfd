package io.streambox.beam;

import static org.junit.Assert.assertEquals;

import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.beam.sdk.options.Description;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.junit.Test;

/**
 * Checks that the table in docs/options.md lists the flags that {@link StreamBoxOptions} declares.
 */
public class OptionsPageTest {
  private static final Path PAGE = Path.of("../../docs/options.md");
  private static final String HEADING = "| Flag | Default | Meaning |\n|---|---|---|\n";

  @Test
  public void theTableIsThatOfStreamBoxOptions() throws IOException {
    String page = Files.readString(PAGE);
    int start = page.indexOf(HEADING) + HEADING.length();
    String rows =
        Stream.of(StreamBoxOptions.class.getDeclaredMethods())
            .filter(method -> method.getName().startsWith("get"))
            .sorted(Comparator.comparing(Method::getName))
            .map(OptionsPageTest::row)
            .collect(Collectors.joining("\n"));
    String wanted = page.substring(0, start) + rows + page.substring(page.indexOf("\n\n", start));
    if (Boolean.getBoolean("streambox.writeDocs")) {
      Files.writeString(PAGE, wanted);
    }
    assertEquals("Rewrite it with -Dstreambox.writeDocs", wanted, Files.readString(PAGE));
  }

  private static String row(Method getter) {
    Object byDefault;
    try {
      byDefault = getter.invoke(PipelineOptionsFactory.as(StreamBoxOptions.class));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.getMessage(), e);
    }
    return "| `--s%s` | %s | %s |"
        .formatted(
            getter.getName().substring("getS".length()),
            byDefault == null ? "" : "`" + byDefault + "`",
            getter.getAnnotation(Description.class).value().replaceAll("'(\\w+)'", "`$1`"));
  }
}
