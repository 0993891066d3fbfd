package io.streambox.beam.internal.codec;

import java.util.List;
import java.util.stream.Collectors;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.LengthPrefixCoder;
import org.apache.beam.sdk.io.FileBasedSink.FileResultCoder;

/**
 * What EXPLAIN says of the codec for a coder.
 *
 * @param name the codec and its parts, such as {@code KV<VarLong, schema Order>}. A part that only
 *     calls its coder has the name of that coder's class
 * @param reasons a phrase for each such part, which says why it has no codec, unless the part is
 *     known to be rarely encoded
 */
public record CodecDescription(String name, List<String> reasons) {
  /** Describes what {@link Codecs#exact} and {@link Codecs#forValue} return for the coder. */
  public static CodecDescription of(Coder<?> coder) {
    String coderName = nameOf(coder.getClass());
    if (RecordCodecs.isRecord(coder)) {
      return RecordCodecs.describe(coder);
    } else if (coder.getClass() == LengthPrefixCoder.class) {
      Coder<?> contents = ((LengthPrefixCoder<?>) coder).getValueCoder();
      return Codecs.canPrefix(contents) ? of(contents) : withoutCodec(contents);
    }
    List<? extends Coder<?>> parts = Codecs.partsOf(coder);
    if (parts == null) {
      return withoutCodec(coder);
    }
    List<CodecDescription> described = parts.stream().map(CodecDescription::of).toList();
    String arguments =
        described.stream().map(CodecDescription::name).collect(Collectors.joining(", ", "<", ">"));
    return new CodecDescription(
        coderName.replaceFirst("Coder$", "").replace("Kv", "KV")
            + (parts.isEmpty() ? "" : arguments),
        described.stream().flatMap(part -> part.reasons.stream()).distinct().toList());
  }

  private static CodecDescription withoutCodec(Coder<?> coder) {
    String name = nameOf(coder.getClass());
    // A file sink has one FileResult for each file, so the speed of its coder does not matter.
    boolean isRare = coder.getClass() == FileResultCoder.class;
    return new CodecDescription(
        name, isRare ? List.of() : List.of("there is no codec for " + name));
  }

  /** A class with no name of its own to tell it by goes by that of its class file. */
  private static String nameOf(Class<?> type) {
    return type.isAnonymousClass() || type.getSimpleName().equals("Coder")
        ? type.getName().substring(type.getName().lastIndexOf('.') + 1)
        : type.getSimpleName();
  }
}
