package io.streambox.beam.internal.codec;

import io.streambox.beam.internal.codegen.ClassCopy;
import java.io.IOException;
import org.apache.beam.sdk.coders.CoderException;
import org.apache.beam.sdk.transforms.join.RawUnionValue;
import org.jspecify.annotations.Nullable;

/**
 * Writes UnionCoder's encoding, which CoGroupByKey's values have: the index of the input that a
 * value came from, and then the value.
 *
 * <p>This class is a template for {@link ClassCopy}, so the JIT profiles each use of it separately.
 */
final class UnionCodec extends Codec {
  private final Codec[] inputs;

  UnionCodec(Codec[] inputs) {
    this.inputs = inputs;
  }

  @Override
  public void write(@Nullable Object value, ByteSink out) throws IOException {
    RawUnionValue union = (RawUnionValue) notNull(value, "RawUnionValue");
    Codec input = inputAt(union.getUnionTag());
    out.writeVarint(union.getUnionTag());
    input.write(union.getValue(), out);
  }

  @Override
  public Object read(ByteSource in) throws IOException {
    int tag = (int) in.readSmallVarint();
    return new RawUnionValue(tag, inputAt(tag).read(in));
  }

  private Codec inputAt(int tag) throws CoderException {
    if (tag < 0 || tag >= inputs.length) {
      throw new CoderException("a union of " + inputs.length + " inputs has no input " + tag);
    }
    return inputs[tag];
  }
}
