package io.streambox.beam.internal.process;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/**
 * A message between the job server and a child JVM. It is sent as one byte for its kind, the length
 * of its payload in four bytes, and the payload.
 */
@SuppressWarnings("ArrayRecordComponent") // Messages are never compared.
public record Message(int kind, byte[] payload) {
  public static Message ofText(int kind, String text) {
    return new Message(kind, text.getBytes(StandardCharsets.UTF_8));
  }

  /** Returns the next message, or null if the stream ends before one is complete. */
  public static @Nullable Message readFrom(InputStream stream) throws IOException {
    DataInputStream in = new DataInputStream(stream);
    try {
      int kind = in.readUnsignedByte();
      byte[] payload = new byte[in.readInt()];
      in.readFully(payload);
      return new Message(kind, payload);
    } catch (EOFException peerHasExited) {
      return null;
    }
  }

  /** Writes the message and flushes the stream. */
  public void writeTo(OutputStream stream) throws IOException {
    DataOutputStream out = new DataOutputStream(stream);
    out.writeByte(kind);
    out.writeInt(payload.length);
    out.write(payload);
    out.flush();
  }

  public String text() {
    return new String(payload, StandardCharsets.UTF_8);
  }
}
