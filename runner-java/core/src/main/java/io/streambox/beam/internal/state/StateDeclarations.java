package io.streambox.beam.internal.state;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.apache.beam.sdk.state.TimeDomain;

/**
 * The state variables and timer families of a ParDo. The engine knows each by its index in these
 * lists.
 *
 * @param expiryFamily the id of the family that stands for {@code @OnWindowExpiration}, or empty if
 *     the DoFn has no such method
 */
public record StateDeclarations(
    List<String> variables, List<Family> families, String expiryFamily) {
  /** A timer family. A plain timer is a family with one timer, whose tag is empty. */
  public record Family(String id, TimeDomain domain) {}

  /**
   * Turns the engine's name for a timer into the id and tag that the user knows, for an error
   * message. The name is the family's index, as two big-endian bytes, and then the tag in UTF-8.
   */
  public String describeTimer(byte[] name) {
    String id = families.get(ByteBuffer.wrap(name).getChar()).id();
    int tagBytes = name.length - Mutations.NUMBER_BYTES;
    String tag = new String(name, Mutations.NUMBER_BYTES, tagBytes, StandardCharsets.UTF_8);
    // Java's SDK adds these prefixes to the ids that the user wrote.
    return "'"
        + id.replaceFirst("^(ts|tfs)-", "")
        + (tag.isEmpty() ? "'" : "', tag '" + tag + "',");
  }
}
