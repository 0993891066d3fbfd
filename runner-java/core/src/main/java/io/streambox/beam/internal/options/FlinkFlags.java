package io.streambox.beam.internal.options;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.streambox.beam.internal.beam.options.OptionsJson;
import java.beans.Introspector;
import java.io.IOException;
import java.lang.annotation.Annotation;
import java.lang.reflect.Method;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.beam.sdk.options.Default;
import org.apache.beam.sdk.options.PipelineOptions;
import org.jspecify.annotations.Nullable;

/**
 * The flags of Beam's Flink runner that a job was given. They are read by name, because that
 * runner's options class may be absent. docs/flink.md lists them.
 */
public final class FlinkFlags {
  private static final String AUTO = "[auto]";

  /** The value of {@code --flinkMaster} in the options that subtasks get. */
  private static final String THIS_CLUSTER = "[cluster]";

  private static final long DEFAULT_WATERMARK_MILLIS = 10;
  private static final Pattern ADDRESS =
      Pattern.compile("(?:https?://)?(\\[[0-9a-fA-F:]+]|[\\w.-]+)(?::(\\d{1,5}))?/?");
  private static final int DEFAULT_PORT = 8081;

  private static final Set<String> ONLY_ON_A_CLUSTER =
      Set.of(
          "attachedMode",
          "autoWatermarkInterval",
          "checkpointTimeoutMillis",
          "disableMetrics",
          "enableStableInputDrain",
          "externalizedCheckpointsEnabled",
          "flinkConfDir",
          "minPauseBetweenCheckpoints",
          "retainExternalizedCheckpointsOnCancellation");

  private static final String LINEAGE = "streamboxJobLineage";

  /**
   * The settings that a cluster's configuration may have decided, where the flags did not.
   *
   * @param checkpointMillis -1 if the job takes no checkpoints
   * @param lineage an id that the job shares with the jobs that resume from its checkpoints, or
   *     null
   */
  public record ClusterChoices(int parallelism, long checkpointMillis, @Nullable String lineage) {}

  private final JsonNode flags;
  private final String master;
  private final boolean isOnCluster;

  /**
   * Reads the flags. Throws IllegalArgumentException for one that StreamBox can neither honour nor
   * safely ignore.
   */
  FlinkFlags(JsonNode flags) {
    this.flags = flags;
    this.master = flags.path("flinkMaster").asText(AUTO).strip();
    // [local] and [collection] mean this process, and so does [auto] unless `flink run` started the
    // program. Any other master is a cluster.
    this.isOnCluster =
        master.matches("\\[(auto|local|collection)]")
            ? master.equals(AUTO) && isStartedByFlink()
            : true;
    if (isOnCluster && !master.equals(AUTO) && !master.equals(THIS_CLUSTER) && address() == null) {
      throw new IllegalArgumentException(
          "--flinkMaster must be HOST:PORT, [auto] or [local], but is '" + master + "'");
    }
    refuseIf(
        text("stateBackendFactory") != null,
        "--stateBackendFactory cannot be used, since the engine keeps the state. --stateBackendStoragePath says where checkpoints go");
    refuseIf(
        isOnCluster && text("streamboxWorker") != null,
        "--streamboxWorker cannot be used on a Flink cluster, whose tasks each have an engine");
    refuseIf(
        !isOnCluster && number("checkpointingInterval") == null && configuresCheckpoints(),
        "--flinkConfDir turns checkpoints on, but is not read without a cluster. Give --checkpointingInterval and --streamboxCheckpointDir");
  }

  private static void refuseIf(boolean condition, String reason) {
    if (condition) {
      throw new IllegalArgumentException(reason);
    }
  }

  /** Whether {@code flink run} started this program, and so has chosen the cluster. */
  private static boolean isStartedByFlink() {
    try {
      return !(Boolean)
          Class.forName("org.apache.flink.streaming.api.environment.StreamExecutionEnvironment")
              .getMethod("areExplicitEnvironmentsAllowed")
              .invoke(null);
    } catch (ReflectiveOperationException | LinkageError noFlink) {
      return false;
    }
  }

  /** Whether the config.yaml in {@code --flinkConfDir} sets a checkpoint interval. */
  private boolean configuresCheckpoints() {
    String folder = text("flinkConfDir");
    try {
      // In config.yaml the interval's key may be written with dots, or nested.
      return folder != null
          && Pattern.compile(
                  "(?m)^[^#\\n]*checkpointing(\\.|:\\s*\\n(?:\\s+.*\\n)*?\\s+)interval\\s*:")
              .matcher(Files.readString(Path.of(folder, "config.yaml")))
              .find();
    } catch (IOException unreadable) {
      return false;
    }
  }

  /**
   * Returns the options as JSON for the subtasks, marked as being on a cluster and with the
   * cluster's choices filled in.
   */
  public static String forSubtasks(PipelineOptions options, ClusterChoices choices) {
    JsonNode json = JobSettings.parse(OptionsJson.write(options));
    ((ObjectNode) json.path("options"))
        .put("flinkMaster", THIS_CLUSTER)
        .put("parallelism", choices.parallelism())
        .put(LINEAGE, choices.lineage())
        .put("checkpointingInterval", choices.checkpointMillis());
    return json.toString();
  }

  public boolean isOnCluster() {
    return isOnCluster;
  }

  /** Returns the address in {@code --flinkMaster}, or null if that flag is not an address. */
  public @Nullable URI address() {
    Matcher parts = ADDRESS.matcher(master);
    if (!parts.matches()) {
      return null;
    }
    int port = parts.group(2) == null ? DEFAULT_PORT : Integer.parseInt(parts.group(2));
    return port < 1 || port > 65535 ? null : URI.create("http://" + parts.group(1) + ":" + port);
  }

  public @Nullable String text(String name) {
    return flags.hasNonNull(name) ? flags.get(name).asText() : null;
  }

  /** Returns a flag's value, or null if the flag was not given or is -1. */
  public @Nullable Long number(String name) {
    long value =
        JobSettings.inRange(flags, name, /* byDefault= */ -1, /* min= */ 0, Long.MAX_VALUE);
    return value == -1 ? null : value;
  }

  public boolean isOn(String name) {
    return flags.path(name).asBoolean(false);
  }

  /** Whether the user has said that no step changes an element, so that none need be copied. */
  public boolean reusesObjects() {
    return isOn("objectReuse") || isOn("fasterCopy");
  }

  /**
   * Returns an id that a job on a cluster shares with the jobs that resume from its checkpoints, or
   * null if it has none.
   */
  public @Nullable String lineage() {
    return text(LINEAGE);
  }

  public boolean isAttached() {
    return flags.path("attachedMode").asBoolean(true);
  }

  /** How long rows and watermarks may be buffered between subtasks, in milliseconds. */
  public long exchangeFlushMillis() {
    return Objects.requireNonNullElse(number("autoWatermarkInterval"), DEFAULT_WATERMARK_MILLIS);
  }

  /**
   * Returns where checkpoints go, or null. Without a cluster, {@code --stateBackendStoragePath}
   * alone does not turn checkpoints on.
   */
  public @Nullable String checkpointPath() {
    String checkpointDir = text("streamboxCheckpointDir");
    return checkpointDir == null && (isOnCluster || number("checkpointingInterval") != null)
        ? text("stateBackendStoragePath")
        : checkpointDir;
  }

  /**
   * Returns a warning for each flag that was given a value other than its default, and has no
   * effect.
   */
  public List<String> notices() {
    Map<String, String> reasons = new TreeMap<>();
    for (Method getter : FlinkNamedOptions.class.getMethods()) {
      if (getter.getDeclaringClass() != FlinkNamedOptions.class) {
        continue;
      }
      String name = Introspector.decapitalize(getter.getName().replaceFirst("^(get|is)", ""));
      FlinkNamedOptions.HasNoEffect annotation =
          getter.getAnnotation(FlinkNamedOptions.HasNoEffect.class);
      if (text(name) == null || isDefault(getter, flags.get(name))) {
        continue;
      }
      if (annotation != null) {
        reasons.put(name, annotation.value());
      } else if (!isOnCluster && ONLY_ON_A_CLUSTER.contains(name)) {
        reasons.put(name, "the job is not on a Flink cluster");
      }
    }
    if (text("stateBackendStoragePath") != null
        && !Objects.equals(text("stateBackendStoragePath"), checkpointPath())) {
      reasons.put(
          "stateBackendStoragePath",
          checkpointPath() == null
              ? "the job takes no checkpoints"
              : "--streamboxCheckpointDir comes first");
    }
    if (isOnCluster && text("streamboxMemory") != null) {
      reasons.put("streamboxMemory", "the engines share each slot's managed memory");
    }
    return reasons.entrySet().stream()
        .map(each -> "--" + each.getKey() + " has no effect: " + each.getValue())
        .toList();
  }

  private static boolean isDefault(Method getter, JsonNode given) {
    return Stream.of(getter.getAnnotations())
        .map(FlinkFlags::defaultIn)
        .anyMatch(given.asText()::equals);
  }

  private static @Nullable String defaultIn(Annotation annotation) {
    if (annotation instanceof Default.Boolean value) {
      return String.valueOf(value.value());
    } else if (annotation instanceof Default.Integer value) {
      return String.valueOf(value.value());
    } else if (annotation instanceof Default.Long value) {
      return String.valueOf(value.value());
    }
    return annotation instanceof Default.String value ? value.value() : null;
  }
}
