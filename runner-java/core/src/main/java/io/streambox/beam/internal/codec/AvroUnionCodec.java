package io.streambox.beam.internal.codec;

import io.streambox.beam.internal.codegen.ClassCopy;
import java.io.IOException;
import java.util.List;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Writes an Avro union: the index of the value's branch, and then the value.
 *
 * <p>This class is a template for {@link ClassCopy}, so the JIT profiles each use of it separately.
 */
final class AvroUnionCodec extends Codec {
  private final Codec[] branches;
  private final ToIntFunction<@Nullable Object> branchOf;

  AvroUnionCodec(List<Codec> branches, ToIntFunction<@Nullable Object> branchOf) {
    this.branches = branches.toArray(new Codec[0]);
    this.branchOf = branchOf;
  }

  @Override
  public void write(@Nullable Object value, ByteSink out) throws IOException {
    int branch = branchOf.applyAsInt(value);
    AvroScalars.writeLong(branch, out);
    branches[branch].write(value, out);
  }

  @Override
  public @Nullable Object read(ByteSource in) throws IOException {
    return branches[Math.toIntExact(AvroScalars.readLong(in))].read(in);
  }
}
