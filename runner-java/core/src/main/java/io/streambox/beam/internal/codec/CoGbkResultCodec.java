package io.streambox.beam.internal.codec;

import io.streambox.beam.internal.beam.CoGbkResults;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.CoderException;
import org.apache.beam.sdk.coders.IterableCoder;
import org.apache.beam.sdk.transforms.join.CoGbkResult;
import org.apache.beam.sdk.transforms.join.CoGbkResultSchema;
import org.apache.beam.sdk.values.TupleTag;
import org.jspecify.annotations.Nullable;

/**
 * Writes CoGbkResultCoder's encoding: the values of each input in turn, as an iterable. It is
 * generated as the codec of a record whose fields are those inputs.
 */
final class CoGbkResultCodec {
  private record ResultFormat(CoGbkResultSchema schema) implements RecordFormat {
    @Override
    public void writeHeader(Object result, ByteSink out) throws CoderException {
      if (!schema.equals(((CoGbkResult) result).getSchema())) {
        throw new CoderException("a CoGbkResult has other inputs than its coder");
      }
    }

    @Override
    public Object readHeader(ByteSource in) {
      return new ArrayList<>(schema.size());
    }

    @Override
    public Object finish(Object valuesByInput) throws Throwable {
      return CoGbkResults.create(schema, (List<?>) valuesByInput);
    }
  }

  private record InputFormat(TupleTag<?> tag, Codec values) implements RecordFormat.FieldFormat {
    @Override
    public void write(Object result, ByteSink out, int start) throws IOException {
      values.write(((CoGbkResult) result).getAll(tag), out);
    }

    @Override
    @SuppressWarnings("unchecked")
    public void read(ByteSource in, Object valuesByInput, int start) throws IOException {
      ((List<@Nullable Object>) valuesByInput).add(values.read(in));
    }
  }

  private CoGbkResultCodec() {}

  static Codec of(CoGbkResult.CoGbkResultCoder coder) {
    CoGbkResultSchema schema = coder.getSchema();
    List<InputFormat> inputs = new ArrayList<>();
    for (Coder<?> values : coder.getUnionCoder().getElementCoders()) {
      inputs.add(
          new InputFormat(schema.getTag(inputs.size()), Codecs.exact(IterableCoder.of(values))));
    }
    try {
      return RecordCodecGenerator.generate("CoGbkResult", new ResultFormat(schema), inputs);
    } catch (UnsupportedTypeException tooManyInputs) {
      return new CoderCodec(coder);
    }
  }
}
