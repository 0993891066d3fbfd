package io.streambox.beam.internal.bundle;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import org.apache.beam.sdk.coders.AtomicCoder;
import org.apache.beam.sdk.coders.ByteArrayCoder;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.InstantCoder;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.joda.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A window of a type that only another SDK knows. Two such windows are equal if their encodings
 * are.
 */
public final class OpaqueWindow extends BoundedWindow {
  /**
   * The coder of these windows. It has the encoding of Beam's custom-window coder around a
   * length-prefixed coder: the maximum timestamp, and then the window's bytes.
   */
  public static final Coder<OpaqueWindow> CODER = new WireCoder();

  final byte[] encoded;
  private final Instant maxTimestamp;

  OpaqueWindow(Instant maxTimestamp, byte[] encoded) {
    this.maxTimestamp = maxTimestamp;
    this.encoded = encoded;
  }

  @Override
  public Instant maxTimestamp() {
    return maxTimestamp;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof OpaqueWindow window && Arrays.equals(encoded, window.encoded);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(encoded);
  }

  private static final class WireCoder extends AtomicCoder<OpaqueWindow> {
    @Override
    public void encode(OpaqueWindow window, OutputStream out) throws IOException {
      InstantCoder.of().encode(window.maxTimestamp, out);
      ByteArrayCoder.of().encode(window.encoded, out);
    }

    @Override
    public OpaqueWindow decode(InputStream in) throws IOException {
      return new OpaqueWindow(InstantCoder.of().decode(in), ByteArrayCoder.of().decode(in));
    }
  }
}
