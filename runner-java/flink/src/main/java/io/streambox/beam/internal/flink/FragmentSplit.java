package io.streambox.beam.internal.flink;

import io.streambox.beam.internal.snapshot.StoredSnapshot;
import java.io.IOException;
import java.util.List;
import java.util.UUID;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/** A split of a Beam source, with its position, in the form that Flink assigns and stores. */
final class FragmentSplit implements SourceSplit {
  static final SimpleVersionedSerializer<FragmentSplit> SERIALIZER =
      new SimpleVersionedSerializer<>() {
        @Override
        public int getVersion() {
          return StoredSnapshot.VERSION;
        }

        @Override
        public byte[] serialize(FragmentSplit split) {
          return split.bytes;
        }

        @Override
        public FragmentSplit deserialize(int version, byte[] bytes) throws IOException {
          RawState.checkVersion(version);
          return new FragmentSplit(bytes);
        }
      };

  static final SimpleVersionedSerializer<List<FragmentSplit>> LIST_SERIALIZER =
      new SimpleVersionedSerializer<>() {
        @Override
        public int getVersion() {
          return StoredSnapshot.VERSION;
        }

        @Override
        public byte[] serialize(List<FragmentSplit> splits) throws IOException {
          DataOutputSerializer out = new DataOutputSerializer(Integer.BYTES);
          SimpleVersionedSerialization.writeVersionAndSerializeList(SERIALIZER, splits, out);
          return out.getCopyOfBuffer();
        }

        @Override
        public List<FragmentSplit> deserialize(int version, byte[] bytes) throws IOException {
          return SimpleVersionedSerialization.readVersionAndDeserializeList(
              SERIALIZER, new DataInputDeserializer(bytes));
        }
      };

  final byte[] bytes;

  FragmentSplit(byte[] bytes) {
    this.bytes = bytes;
  }

  /** Returns a hash of the contents, since Flink's record of assigned splits needs distinct ids. */
  @Override
  public String splitId() {
    return UUID.nameUUIDFromBytes(bytes).toString();
  }
}
