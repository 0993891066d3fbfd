package io.streambox.benchmarks.workloads;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.apache.beam.sdk.coders.AtomicCoder;

/** Fixed-width columns, so that a runner that does encode events pays little for it. */
final class AdEventCoder extends AtomicCoder<AdEvent> {
  @Override
  public void encode(AdEvent event, OutputStream stream) throws IOException {
    DataOutputStream out = new DataOutputStream(stream);
    out.writeLong(event.userId());
    out.writeLong(event.pageId());
    out.writeLong(event.adId());
    out.writeInt(event.adType());
    out.writeInt(event.eventType());
    out.writeLong(event.eventTimeMillis());
    out.writeInt(event.ipAddress());
  }

  @Override
  public AdEvent decode(InputStream stream) throws IOException {
    DataInputStream in = new DataInputStream(stream);
    return new AdEvent(
        in.readLong(),
        in.readLong(),
        in.readLong(),
        in.readInt(),
        in.readInt(),
        in.readLong(),
        in.readInt());
  }
}
