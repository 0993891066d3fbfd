package io.streambox.beam.internal.codec;

import java.io.IOException;
import org.apache.beam.sdk.coders.CoderException;
import org.apache.beam.sdk.transforms.join.RawUnionValue;
import org.apache.beam.sdk.transforms.join.UnionCoder;
import org.jspecify.annotations.Nullable;

/**
 * Writes UnionCoder's encoding, which CoGroupByKey's values have: the index of the input that a
 * value came from, and then the value.
 */
final class UnionCodec extends Codec {
  private final Codec[] inputs;

  UnionCodec(UnionCoder coder) {
    inputs = coder.getElementCoders().stream().map(Codecs::exact).toArray(Codec[]::new);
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
    int tag = (int) in.readVarint();
    return new RawUnionValue(tag, inputAt(tag).read(in));
  }

  private Codec inputAt(int tag) throws CoderException {
    if (tag < 0 || tag >= inputs.length) {
      throw new CoderException("a union of " + inputs.length + " inputs has no input " + tag);
    }
    return inputs[tag];
  }
}
