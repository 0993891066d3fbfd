package io.streambox.beam.internal.python.combiners;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * A value of one of the types that Python's {@code FastPrimitivesCoder} encodes without pickling.
 * Two values are equal if they have the same encoding, which is stricter than Python's equality.
 * Immutable.
 */
sealed interface PythonValue {
  // An encoding starts with one of these tags.
  int NONE = 0;
  int INT = 1;
  int FLOAT = 2;
  int BYTES = 3;
  int STR = 4;
  int LIST = 5;
  int TUPLE = 6;
  int BOOL = 9;

  /** Sequences that are nested more deeply are left to Python, which protects the stack. */
  int MAX_DEPTH = 32;

  record None() implements PythonValue {}

  /** An {@code int} of up to 64 bits, or a {@code bool}, which Python counts as one. */
  record Int(long value, boolean isBool) implements PythonValue {}

  record Real(double value) implements PythonValue {}

  /** {@code bytes}, or a {@code str} in UTF-8, whose bytes sort as its characters do. */
  record Text(int tag, ByteString bytes) implements PythonValue {}

  /** A {@code list} or a {@code tuple}. */
  record Sequence(int tag, List<PythonValue> items) implements PythonValue {}

  /** Returns the items of this value, which must be a sequence with that tag. */
  default List<PythonValue> itemsOf(int tag) throws NeedsPythonException {
    if (this instanceof Sequence sequence && sequence.tag() == tag) {
      return sequence.items();
    }
    throw new NeedsPythonException();
  }

  /** Reads a value. Strings are read as they are encoded within a sequence, with their lengths. */
  static PythonValue read(CodedInputStream in, int depth) throws IOException, NeedsPythonException {
    int tag = in.readRawByte();
    return switch (tag) {
      case NONE -> new None();
      case INT -> new Int(in.readRawVarint64(), /* isBool= */ false);
      case BOOL -> new Int(in.readRawByte(), /* isBool= */ true);
      case FLOAT -> new Real(Double.longBitsToDouble(Long.reverseBytes(in.readFixed64())));
      case BYTES, STR -> {
        if (depth == 0) {
          throw new NeedsPythonException();
        }
        yield new Text(tag, in.readBytes());
      }
      case LIST, TUPLE -> {
        if (depth == MAX_DEPTH) {
          throw new NeedsPythonException();
        }
        List<PythonValue> items = new ArrayList<>(2);
        for (long left = in.readRawVarint64(); left > 0; left--) {
          items.add(read(in, depth + 1));
        }
        yield new Sequence(tag, items);
      }
      default -> throw new NeedsPythonException();
    };
  }

  default void write(CodedOutputStream out) throws IOException {
    if (this instanceof Int number) {
      out.writeRawByte(number.isBool() ? BOOL : INT);
      out.writeUInt64NoTag(number.value());
    } else if (this instanceof Real number) {
      out.writeRawByte(FLOAT);
      out.writeFixed64NoTag(Long.reverseBytes(Double.doubleToRawLongBits(number.value())));
    } else if (this instanceof Text text) {
      out.writeRawByte(text.tag());
      out.writeBytesNoTag(text.bytes());
    } else if (this instanceof Sequence sequence) {
      out.writeRawByte(sequence.tag());
      out.writeUInt32NoTag(sequence.items().size());
      for (PythonValue item : sequence.items()) {
        item.write(out);
      }
    } else {
      out.writeRawByte(NONE);
    }
  }
}
