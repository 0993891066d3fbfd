package io.streambox.beam.internal.state;

import io.streambox.beam.internal.beam.dofn.StateLayouts;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.state.TimeDomain;

/**
 * The numbers by which the engine knows a ParDo's state variables and timer families: their places
 * in these lists.
 *
 * @param expiryFamily the family that stands for {@code @OnWindowExpiration}, or empty
 */
public record Layout(List<String> variables, List<Family> families, String expiryFamily) {
  /** A single timer is a family whose one tag is empty. */
  public record Family(String id, TimeDomain domain) {}

  /** Puts the engine's name for a timer as the user knows it. */
  public String describeTimer(byte[] name) {
    String id = families.get(ByteBuffer.wrap(name).getChar()).id();
    int tagBytes = name.length - Mutations.NUMBER_BYTES;
    String tag = new String(name, Mutations.NUMBER_BYTES, tagBytes, StandardCharsets.UTF_8);
    // Java's SDK adds these to the ids that the user wrote.
    return "'"
        + id.replaceFirst("^(ts|tfs)-", "")
        + (tag.isEmpty() ? "'" : "', tag '" + tag + "',");
  }

  public static Layout of(RunnerApi.ParDoPayload payload) {
    return StateLayouts.of(payload);
  }
}
