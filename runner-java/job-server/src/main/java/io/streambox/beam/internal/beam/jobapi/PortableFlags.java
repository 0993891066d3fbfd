package io.streambox.beam.internal.beam.jobapi;

import io.streambox.beam.StreamBoxOptions;
import io.streambox.beam.StreamBoxRunner;
import io.streambox.beam.internal.beam.options.HarnessOptions;
import io.streambox.beam.internal.options.JobSettings;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.util.construction.PipelineOptionsTranslation;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.Struct;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.StructOrBuilder;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.Value;
import org.apache.beam.vendor.guava.v32_1_2_jre.com.google.common.base.CaseFormat;

/** Works on a job's flags in the form that the Job API carries: a struct whose keys are URNs. */
final class PortableFlags {
  private static final String PREFIX = PipelineOptionsTranslation.PIPELINE_OPTIONS_URN_PREFIX;
  private static final String STREAMBOX_PREFIX = PREFIX + "streambox";

  private static final String WORKER = STREAMBOX_PREFIX + "_worker:v1";
  private static final String WORKER_CA = STREAMBOX_PREFIX + "_worker_ca:v1";
  private static final String TOKEN_FILE = STREAMBOX_PREFIX + "_worker_token_file:v1";

  /**
   * The Flink runner's flags that the server may have defaults for, each with the value that SDKs
   * send if the user gave none.
   */
  private static final Map<String, String> FLINK_FLAGS =
      Map.of(PREFIX + "flink_master:v1", "[auto]", PREFIX + "parallelism:v1", "-1");

  private PortableFlags() {}

  /**
   * Converts the server's default flags for jobs. Throws {@link IllegalArgumentException} for a
   * flag that no job could have.
   */
  static Struct parse(List<String> flags) {
    if (flags.isEmpty()) {
      return Struct.getDefaultInstance();
    }
    OptionsRegistry.fill();
    StreamBoxOptions options =
        PipelineOptionsFactory.fromArgs(flags.toArray(String[]::new)).as(StreamBoxOptions.class);
    // This call is made only to check the flags, and throws if a value is bad.
    JobSettings.from(options);
    Struct.Builder ours = Struct.newBuilder();
    PipelineOptionsTranslation.toProto(options)
        .getFieldsMap()
        .forEach(
            (key, value) -> {
              if (key.startsWith(STREAMBOX_PREFIX) || FLINK_FLAGS.containsKey(key)) {
                ours.putFields(key, value);
              }
            });
    return ours.build();
  }

  /**
   * Adds the server's defaults to a job's flags, and accepts StreamBox's flags in Java's camel case
   * from any SDK. The server's token file holds the secret that authenticates a job to a worker.
   * The job inherits that file only if it uses the server's default worker.
   */
  static Struct withDefaults(Struct given, Struct defaults) {
    Struct.Builder merged = defaults.toBuilder();
    // A value that the user did not give must not override the server's default. Python sends false
    // for each boolean flag that it was not given, so a StreamBox flag that is false counts as not
    // given.
    given
        .getFieldsMap()
        .forEach(
            (key, value) -> {
              if (defaults.containsFields(key) && isUnset(key, value)) {
                return;
              }
              if (!key.startsWith(STREAMBOX_PREFIX)) {
                merged.putFields(key, value);
              } else if (!value.hasNullValue()
                  && !(value.hasBoolValue() && !value.getBoolValue())) {
                merged.putFields(
                    CaseFormat.LOWER_CAMEL.to(CaseFormat.LOWER_UNDERSCORE, key), value);
              }
            });
    if (namesOtherWorker(merged, defaults) && !isGiven(given, TOKEN_FILE)) {
      merged.removeFields(TOKEN_FILE);
    }
    return merged.build();
  }

  private static boolean isGiven(Struct given, String key) {
    return given.getFieldsMap().entrySet().stream()
        .anyMatch(
            flag ->
                CaseFormat.LOWER_CAMEL.to(CaseFormat.LOWER_UNDERSCORE, flag.getKey()).equals(key)
                    && !flag.getValue().hasNullValue());
  }

  private static String text(StructOrBuilder flags, String key) {
    return flags.getFieldsOrDefault(key, Value.getDefaultInstance()).getStringValue();
  }

  /**
   * Whether a job's worker differs from the server's default worker. Different CA certificates
   * count as a different worker, since trusting them lets another machine answer at the same
   * address.
   */
  private static boolean namesOtherWorker(StructOrBuilder flags, Struct defaults) {
    return !text(flags, WORKER).equals(text(defaults, WORKER))
        || !text(flags, WORKER_CA).equals(text(defaults, WORKER_CA));
  }

  /** Whether a job names the server's own token file, by any path, and some other worker. */
  static boolean sendsTokenElsewhere(Struct flags, Struct defaults) throws IOException {
    Path named = Path.of(text(flags, TOKEN_FILE));
    Path own = Path.of(text(defaults, TOKEN_FILE));
    return namesOtherWorker(flags, defaults)
        && Files.isRegularFile(named)
        && Files.isRegularFile(own)
        && Files.isSameFile(named, own);
  }

  /**
   * Removes a job's flag for the port of its web page, if that is the port of the server's page or
   * is 0 for any port. The server's page shows the job already.
   */
  static Struct withoutUiPort(Struct flags, int serversPort) {
    String key = STREAMBOX_PREFIX + "_ui_port:v1";
    Value port = flags.getFieldsOrDefault(key, Value.getDefaultInstance());
    String given =
        port.hasNumberValue() ? "" + (long) port.getNumberValue() : port.getStringValue();
    return given.equals("0") || given.equals("" + serversPort)
        ? flags.toBuilder().removeFields(key).build()
        : flags;
  }

  /** Whether the value is one that an SDK sends for a flag that the user did not give. */
  private static boolean isUnset(String key, Value value) {
    return value.hasNullValue()
        || value.getNumberValue() == -1
        || value.getStringValue().equals(FLINK_FLAGS.get(key));
  }

  /**
   * Refuses a misspelt StreamBox flag. Other SDKs pass on the flags that they do not know, so
   * nothing else would catch it.
   */
  private static void refuseUnknown(Struct flags) {
    Set<String> known = new TreeSet<>();
    for (Method method : StreamBoxOptions.class.getDeclaredMethods()) {
      // A flag is named after its getter and its setter, without "get" or "set".
      known.add(
          CaseFormat.UPPER_CAMEL.to(CaseFormat.LOWER_UNDERSCORE, method.getName().substring(3)));
    }
    for (String key : flags.getFieldsMap().keySet()) {
      String name = key.replace(PREFIX, "").replace(":v1", "");
      if (key.startsWith(STREAMBOX_PREFIX) && !known.contains(name)) {
        throw new IllegalArgumentException(
            "There is no flag --%s. StreamBox has --%s, and its Python package --streambox_in_process"
                .formatted(name, String.join(", --", known)));
      }
    }
  }

  static JobSettings toSettings(Struct flags) {
    refuseUnknown(flags);
    // The runner is replaced, since the client's runner class may not be on this classpath.
    Value runner = Value.newBuilder().setStringValue(StreamBoxRunner.class.getName()).build();
    // SDK harnesses get the flags as the client sent them, and not as Java has translated them.
    return JobSettings.from(
        PipelineOptionsTranslation.fromProto(
            flags.toBuilder().putFields(PREFIX + "runner:v1", runner).build()),
        translated -> HarnessOptions.fromStruct(flags));
  }
}
