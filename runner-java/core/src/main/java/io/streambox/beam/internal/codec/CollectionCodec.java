package io.streambox.beam.internal.codec;

import io.streambox.beam.internal.codegen.ClassCopy;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Writes the encoding that Beam's coders for lists, sets and iterables give to a collection: its
 * size in four bytes, and then its elements. An iterable that is no collection has an unknown size
 * and another encoding, which is left to a second codec.
 *
 * <p>This class is a template for {@link ClassCopy}, so the JIT profiles each use of it separately.
 */
final class CollectionCodec extends Codec {
  private final Codec elements;
  private final boolean readsSets;
  private final Codec unknownSize;

  CollectionCodec(Codec elements, boolean readsSets, Codec unknownSize) {
    this.elements = elements;
    this.readsSets = readsSets;
    this.unknownSize = unknownSize;
  }

  @Override
  public void write(@Nullable Object value, ByteSink out) throws IOException {
    if (!(value instanceof Collection<?> collection)) {
      unknownSize.write(value, out);
      return;
    }
    out.writeBigEndian(collection.size(), Integer.BYTES);
    for (Object element : collection) {
      elements.write(element, out);
    }
  }

  @Override
  public @Nullable Object read(ByteSource in) throws IOException {
    int start = in.position();
    int size = (int) in.readBigEndian(Integer.BYTES);
    if (size < 0) {
      in.seek(start);
      return unknownSize.read(in);
    }
    List<@Nullable Object> list = new ArrayList<>(in.capacityFor(size));
    for (int i = 0; i < size; i++) {
      list.add(elements.read(in));
    }
    return readsSets ? new HashSet<>(list) : list;
  }
}
