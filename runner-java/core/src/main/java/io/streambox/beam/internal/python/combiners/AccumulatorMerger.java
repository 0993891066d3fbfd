package io.streambox.beam.internal.python.combiners;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import io.streambox.beam.internal.codec.ByteSink;
import io.streambox.beam.internal.proto.CoderShape;
import io.streambox.beam.internal.proto.WireFormat;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Merges the groups of accumulators that the engine has encoded for a Python harness. It works on
 * the Fn API's bytes, so the plan and its snapshots are the same with it and without it.
 * Thread-safe.
 *
 * @param format the wire format of the groups, in which each accumulator follows its length
 */
public record AccumulatorMerger(PythonCombineFn fn, WireFormat format) {
  /** The count of an iterable whose elements are in blocks, as those of a very large group are. */
  private static final int UNKNOWN_COUNT = -1;

  /**
   * Returns the same elements in the same order, with one accumulator in each group that Java can
   * merge exactly. An empty group gets the identity. Any other group is unchanged.
   */
  public byte[] shortenGroups(byte[] groups) throws IOException {
    Pass pass = new Pass(groups);
    int copied = 0;
    while (!pass.in.isAtEnd()) {
      int count = pass.readUpToValues(format);
      int valuesStart = pass.position();
      if (count == 1 || count == UNKNOWN_COUNT) {
        pass.skipElements(format.getValue(), count);
        continue;
      }
      PythonValue merged = pass.merge(fn, count);
      if (merged != null) {
        pass.out.writeRawBytes(groups, copied, valuesStart - Integer.BYTES - copied);
        pass.out.writeFixed32NoTag(Integer.reverseBytes(1));
        pass.write(merged);
        copied = pass.position();
      }
    }
    if (copied == 0) {
      return groups;
    }
    pass.out.writeRawBytes(groups, copied, groups.length - copied);
    return pass.result();
  }

  /**
   * Returns each group's key with its merged accumulator, as a harness would output them. Returns
   * null if any group needs Python.
   */
  public byte @Nullable [] mergeGroups(byte[] groups) throws IOException {
    Pass pass = new Pass(groups);
    while (!pass.in.isAtEnd()) {
      int start = pass.position();
      int count = pass.readUpToValues(format);
      pass.out.writeRawBytes(groups, start, pass.position() - Integer.BYTES - start);
      PythonValue merged = count == UNKNOWN_COUNT ? null : pass.merge(fn, count);
      if (merged == null) {
        return null;
      }
      pass.write(merged);
    }
    return pass.result();
  }

  /** One reading of some groups, and what is written of them. For one thread. */
  private static final class Pass {
    private final ByteSink written = new ByteSink();
    private final ByteSink accumulator = new ByteSink();
    private final CodedOutputStream toAccumulator = CodedOutputStream.newInstance(accumulator);
    final CodedOutputStream out = CodedOutputStream.newInstance(written);
    final CodedInputStream in;

    Pass(byte[] groups) {
      in = CodedInputStream.newInstance(groups);
    }

    int position() {
      return in.getTotalBytesRead();
    }

    /** Skips a group's timestamp, its one window, its pane and its key, and returns its count. */
    int readUpToValues(WireFormat format) throws IOException {
      in.skipRawBytes(Long.BYTES + Integer.BYTES);
      if (format.getWindows() != WireFormat.Windows.GLOBAL) {
        // An interval window has a duration after its end, and a custom one has its own encoding.
        in.skipRawBytes(Long.BYTES);
        long length = in.readRawVarint64();
        in.skipRawBytes(format.getWindows() == WireFormat.Windows.CUSTOM ? (int) length : 0);
      }
      // The high half of a pane's first byte is the number of indexes that follow.
      for (int indexes = in.readRawByte() >> 4; indexes > 0; indexes--) {
        in.readRawVarint64();
      }
      skip(format.getKey());
      return readCount();
    }

    private int readCount() throws IOException {
      return Integer.reverseBytes(in.readFixed32());
    }

    private void skip(CoderShape shape) throws IOException {
      switch (shape.getKind()) {
        case FIXED -> in.skipRawBytes(shape.getSize());
        case VARINT -> in.readRawVarint64();
        case LENGTH_PREFIXED -> in.skipRawBytes(in.readRawVarint32());
        case SEQUENCE -> {
          for (CoderShape part : shape.getPartsList()) {
            skip(part);
          }
        }
        case ITERABLE -> skipElements(shape.getParts(0), readCount());
        case NULLABLE -> skipElements(shape.getParts(0), in.readRawByte());
        default -> throw new IllegalArgumentException("Cannot skip a " + shape.getKind());
      }
    }

    /** Blocks of elements end with an empty one, or with a token for those that remain. */
    void skipElements(CoderShape element, long count) throws IOException {
      for (long i = 0; i < count; i++) {
        skip(element);
      }
      if (count == UNKNOWN_COUNT) {
        long block;
        while ((block = in.readRawVarint64()) > 0) {
          skipElements(element, block);
        }
        if (block < 0) {
          in.skipRawBytes(in.readRawVarint32());
        }
      }
    }

    /** Reads this many accumulators, and merges them, or returns null if that needs Python. */
    @Nullable PythonValue merge(PythonCombineFn fn, int count) throws IOException {
      List<PythonValue> accumulators = new ArrayList<>(count);
      int left = count;
      int end = position();
      try {
        while (left > 0) {
          int length = in.readRawVarint32();
          end = position() + length;
          left--;
          accumulators.add(PythonValue.read(in, /* depth= */ 0));
        }
        return fn.merge(accumulators);
      } catch (NeedsPythonException e) {
        in.skipRawBytes(end - position());
        for (; left > 0; left--) {
          in.skipRawBytes(in.readRawVarint32());
        }
        return null;
      }
    }

    void write(PythonValue merged) throws IOException {
      accumulator.clear();
      merged.write(toAccumulator);
      toAccumulator.flush();
      out.writeUInt32NoTag(accumulator.size());
      out.writeRawBytes(accumulator.array(), 0, accumulator.size());
    }

    byte[] result() throws IOException {
      out.flush();
      return written.toByteArray();
    }
  }
}
