package io.streambox.tests;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.empty;
import static org.hamcrest.Matchers.hasItem;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.github.classgraph.ClassGraph;
import io.github.classgraph.Resource;
import io.github.classgraph.ScanResult;
import io.streambox.beam.internal.beam.PrivateFields;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.beam.sdk.transforms.Filter;
import org.junit.BeforeClass;
import org.junit.Test;

/**
 * Enforces that only the Beam adapter (the package {@code internal.beam}) and the Fn API code use
 * Beam's internals, in the runner, the Flink module and the job server.
 *
 * <p>It searches compiled classes, and not sources. A class file's constant pool spells out every
 * type, method and string that the class uses, so the search also finds fully qualified names,
 * types that the source never names, inlined constants, and names that are loaded by reflection.
 */
public class BeamAdapterTest {
  private static final String ROOT = "io/streambox/beam/";
  private static final String INTERNAL = ROOT + "internal/";
  private static final String ADAPTER = INTERNAL + "beam/";
  private static final String FN_API = INTERNAL + "fnapi/";

  /** Matches a name in one of Beam's internal packages, as a type or in a string. */
  private static final Pattern BEAM_INTERNALS =
      Pattern.compile(
          "org[./]apache[./]beam[./](model|vendor|runners|fn|sdk[./](util|fn|transforms[./]reflect))[./][\\w./$]*");

  /** Matches the ways to reach another class's private members. */
  private static final Pattern PRIVATE_ACCESS =
      Pattern.compile(
          ADAPTER
              + "PrivateFields|sun/misc/Unsafe|privateLookupIn|trySetAccessible|setAccessible"
              + "|getDeclared(Field|Method|Constructor)s?");

  /** The reflection that is allowed outside the adapter, because it is not on Beam's classes. */
  private static final Map<String, Set<String>> OTHER_REFLECTION =
      Map.of(
          // Copies the runner's own template classes.
          "ClassCopy", Set.of("privateLookupIn", "getDeclaredConstructors", "setAccessible"),
          // Looks at the declarations of any class's fields, and never at their values.
          "Immutability", Set.of("getDeclaredFields"),
          // These reach the members of users' record classes, as Avro and Java serialisation do.
          "MemberHandles", Set.of("getDeclaredConstructor", "setAccessible"),
          "AvroRecords", Set.of("getDeclaredFields"),
          "SerialClass", Set.of("getDeclaredField", "getDeclaredFields", "getDeclaredMethods"));

  /** The contents of each of the runner's class files, by path. */
  private static final Map<String, String> CLASSES = new TreeMap<>();

  @BeforeClass
  public static void readClasses() throws IOException {
    // The job server's classes are not on the classpath of these tests.
    List<String> modules =
        Stream.of("core", "flink", "job-server")
            .map(name -> "../runner-java/" + name + "/target/classes")
            .toList();
    try (ScanResult scan = new ClassGraph().overrideClasspath(modules).acceptPaths(ROOT).scan()) {
      for (Resource file : scan.getResourcesWithExtension("class")) {
        CLASSES.put(file.getPath(), asText(file.load()));
      }
    }
  }

  @Test
  public void onlyTheAdapterAndTheFnApiCodeUseBeamsInternals() {
    List<String> found =
        CLASSES.entrySet().stream()
            .flatMap(
                file ->
                    violations(file.getKey(), file.getValue()).stream()
                        .map(use -> file.getKey() + " uses " + use))
            .toList();
    assertTrue(
        "Move these uses into " + ADAPTER + ":\n" + String.join("\n", found), found.isEmpty());
  }

  @Test
  public void everyModuleIsChecked() {
    for (String folder : List.of(ADAPTER, INTERNAL + "flink/", INTERNAL + "server/")) {
      assertThat(CLASSES.keySet(), hasItem(startsWith(folder)));
    }
  }

  @Test
  public void findsAFullyQualifiedName() throws IOException {
    assertEquals(Set.of("org/apache/beam/sdk/util/VarInt"), violationsIn("step", Qualified.class));
  }

  @Test
  public void findsAnInlinedConstant() throws IOException {
    assertEquals(
        Set.of("org/apache/beam/sdk/util/construction/PTransformTranslation"),
        violationsIn("step", Constant.class));
  }

  @Test
  public void findsAClassThatIsLoadedByName() throws IOException {
    assertEquals(
        Set.of("org.apache.beam.runners.core.DoFnRunner"), violationsIn("flink", ByName.class));
  }

  @Test
  public void findsReadsOfPrivateFields() throws IOException {
    assertEquals(Set.of("getDeclaredField"), violationsIn("server", Reflective.class));
    assertEquals(Set.of(ADAPTER + "PrivateFields"), violationsIn("step", ThroughHelper.class));
  }

  @Test
  public void allowsTheSameUsesInTheAdapter() throws IOException {
    assertThat(violationsIn("beam/dofn", Qualified.class), empty());
    assertThat(violationsIn("beam", Reflective.class), empty());
    assertThat(violationsIn("fnapi", Qualified.class), empty());
  }

  /** Returns the forbidden names that the class file at this path contains. */
  private static Set<String> violations(String path, String contents) {
    Set<String> found = new TreeSet<>();
    if (!path.startsWith(ADAPTER) && !path.startsWith(FN_API)) {
      for (Pattern forbidden : List.of(BEAM_INTERNALS, PRIVATE_ACCESS)) {
        forbidden.matcher(contents).results().forEach(match -> found.add(match.group()));
      }
      String topLevelClass = path.replaceAll(".*/|[$.].*", "");
      found.removeAll(OTHER_REFLECTION.getOrDefault(topLevelClass, Set.of()));
    }
    return found;
  }

  /** Checks one of the examples below as if it were in this package of the runner. */
  private static Set<String> violationsIn(String folder, Class<?> example) throws IOException {
    try (InputStream in =
        example.getResourceAsStream("/" + example.getName().replace('.', '/') + ".class")) {
      return violations(INTERNAL + folder + "/Example.class", asText(in.readAllBytes()));
    }
  }

  /** Makes each byte a character. The constant pool stores an ASCII name as exactly its bytes. */
  private static String asText(byte[] classFile) {
    return new String(classFile, StandardCharsets.ISO_8859_1);
  }

  static final class Qualified {
    int use() {
      return org.apache.beam.sdk.util.VarInt.getLength(1);
    }
  }

  static final class Constant {
    String use() {
      return org.apache.beam.sdk.util.construction.PTransformTranslation.PAR_DO_TRANSFORM_URN;
    }
  }

  static final class ByName {
    Class<?> use() throws ClassNotFoundException {
      return Class.forName("org.apache.beam.runners.core.DoFnRunner");
    }
  }

  static final class Reflective {
    Object use() throws NoSuchFieldException {
      return Filter.class.getDeclaredField("predicate");
    }
  }

  static final class ThroughHelper {
    Object use(Filter<?> filter) {
      return PrivateFields.read(filter, "predicate");
    }
  }
}
