package io.streambox.beam.internal.codec;

import io.streambox.beam.internal.codegen.ClassCopy;
import java.io.IOException;
import java.util.Collection;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Writes a collection as Avro's encoder writes an array: in one block, which is a count and the
 * elements, and then a count of zero.
 *
 * <p>This class is a template for {@link ClassCopy}, so the JIT profiles each use of it separately.
 */
final class AvroArrayCodec extends Codec {
  private final Codec elements;
  private final IntFunction<Collection<@Nullable Object>> newCollection;

  /** The function takes the capacity of the collection that it is to make. */
  AvroArrayCodec(Codec elements, IntFunction<Collection<@Nullable Object>> newCollection) {
    this.elements = elements;
    this.newCollection = newCollection;
  }

  @Override
  public void write(@Nullable Object value, ByteSink out) throws IOException {
    Collection<?> collection = (Collection<?>) notNull(value, "array");
    int size = collection.size();
    if (size > 0) {
      AvroScalars.writeLong(size, out);
    }
    for (Object element : collection) {
      elements.write(element, out);
      size--;
    }
    // A collection whose size was wrong is left to AvroCoder, which takes over when this throws.
    UnsupportedValueException.unless(size == 0);
    out.write(0);
  }

  @Override
  public Object read(ByteSource in) throws IOException {
    long size = AvroScalars.readLong(in);
    Collection<@Nullable Object> collection = newCollection.apply(in.capacityFor(size));
    for (long i = 0; i < size; i++) {
      collection.add(elements.read(in));
    }
    // Other encoders may write several blocks.
    UnsupportedValueException.unless(size == 0 || (size > 0 && in.readByte() == 0));
    return collection;
  }
}
