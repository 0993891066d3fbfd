package io.streambox.beam.internal.codec;

import static java.io.ObjectStreamConstants.TC_ARRAY;
import static java.io.ObjectStreamConstants.TC_BLOCKDATA;
import static java.io.ObjectStreamConstants.TC_CLASSDESC;
import static java.io.ObjectStreamConstants.TC_ENDBLOCKDATA;
import static java.io.ObjectStreamConstants.TC_ENUM;
import static java.io.ObjectStreamConstants.TC_NULL;
import static java.io.ObjectStreamConstants.TC_OBJECT;
import static java.io.ObjectStreamConstants.TC_REFERENCE;
import static java.io.ObjectStreamConstants.TC_STRING;
import static java.io.ObjectStreamConstants.baseWireHandle;

import java.io.DataInputStream;
import java.io.IOException;
import java.lang.reflect.Array;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Reads one value as an ObjectInputStream would. It throws for any value that it does not support,
 * and unless each class in the stream is described exactly as that class is now. For one thread.
 */
final class SerialReader {
  private final ByteSource in;
  private final SerialHandles handles;
  private final SerialClasses classes;

  SerialReader(ByteSource in, SerialHandles handles, SerialClasses classes) {
    this.in = in;
    this.handles = handles;
    this.classes = classes;
  }

  @Nullable Object readValue(int depth) throws IOException {
    UnsupportedValueException.unless(depth < SerialWriter.MAX_DEPTH);
    return switch (in.readByte()) {
      case TC_NULL -> null;
      case TC_REFERENCE -> readReference();
      case TC_STRING -> readNewString();
      case TC_OBJECT, TC_ARRAY, TC_ENUM ->
          readContents(Objects.requireNonNull(readClass()), depth + 1);
      default -> throw UnsupportedValueException.get();
    };
  }

  private Object readReference() throws IOException {
    return handles.get((int) in.readBigEndian(Integer.BYTES) - baseWireHandle);
  }

  private @Nullable SerialClass readClass() throws IOException {
    int start = in.position();
    byte tag = in.readByte();
    if (tag != TC_CLASSDESC) {
      UnsupportedValueException.unless(tag == TC_NULL || tag == TC_REFERENCE);
      return tag == TC_NULL ? null : (SerialClass) readReference();
    }
    in.seek(start);
    SerialClass type = classes.readStartOfDescriptor(in);
    handles.add(type);
    for (int i = 0; i < type.fieldTypeNames.length; i++) {
      UnsupportedValueException.unless(
          type.fieldTypeNames[i].equals(readValue(0)) && in.skipIfNext(type.descriptor[i + 1]));
    }
    UnsupportedValueException.unless(readClass() == type.superclass);
    return type;
  }

  /** Reads what follows the class of an object, an array or an enum constant. */
  Object readContents(SerialClass type, int depth) throws IOException {
    return switch (type.kind) {
      case OBJECT -> readObject(type, depth);
      case ARRAY -> readArray(type, depth);
      case ARRAY_LIST -> readList(depth);
      case BOX, ENUM, RECORD -> {
        int handle = handles.add(null);
        Object value = readImmutable(type, depth);
        handles.set(handle, value);
        yield value;
      }
    };
  }

  private Object readObject(SerialClass type, int depth) throws IOException {
    Object object = type.newInstance();
    handles.add(object);
    for (SerialClass.SerialField field : type.fields) {
      field.set(object, readField(field.primitive(), depth));
    }
    return object;
  }

  /** Reads a value that cannot exist until all of its parts have been read. */
  @SuppressWarnings({"unchecked", "rawtypes"})
  private Object readImmutable(SerialClass type, int depth) throws IOException {
    if (type.kind == SerialClass.Kind.BOX) {
      return Objects.requireNonNull(readField(type.primitive, depth));
    } else if (type.kind == SerialClass.Kind.ENUM) {
      return Enum.valueOf((Class) type.type, (String) Objects.requireNonNull(readValue(0)));
    }
    @Nullable Object[] components = new Object[type.fields.length];
    for (SerialClass.SerialField field : type.fields) {
      components[field.component()] = readField(field.primitive(), depth);
    }
    return type.newInstance(components);
  }

  private @Nullable Object readField(@Nullable Codec primitive, int depth) throws IOException {
    return primitive != null ? primitive.read(in) : readValue(depth);
  }

  private Object readArray(SerialClass type, int depth) throws IOException {
    int length = readLength();
    Object array = Array.newInstance(type.type.getComponentType(), length);
    handles.add(array);
    if (array instanceof byte[] bytes) {
      System.arraycopy(in.array(), in.take(length), bytes, 0, length);
    } else if (array instanceof double[] numbers) {
      for (int i = 0; i < length; i++) {
        numbers[i] = Double.longBitsToDouble(in.readBigEndian(Double.BYTES));
      }
    } else if (array instanceof Object[] objects) {
      for (int i = 0; i < length; i++) {
        objects[i] = readValue(depth);
      }
    } else {
      for (int i = 0; i < length; i++) {
        Array.set(array, i, readField(type.primitive, depth));
      }
    }
    return array;
  }

  /** An ArrayList's serialised form has its size, its capacity as block data, and its elements. */
  private Object readList(int depth) throws IOException {
    int size = readLength();
    UnsupportedValueException.unless(
        in.readByte() == TC_BLOCKDATA && in.readByte() == Integer.BYTES);
    in.take(Integer.BYTES);
    List<@Nullable Object> list = new ArrayList<>(size);
    handles.add(list);
    for (int i = 0; i < size; i++) {
      list.add(readValue(depth));
    }
    UnsupportedValueException.unless(in.readByte() == TC_ENDBLOCKDATA);
    return list;
  }

  /**
   * Reads a number of elements, each of which must take at least one of the bytes that are left.
   */
  private int readLength() throws IOException {
    int length = (int) in.readBigEndian(Integer.BYTES);
    UnsupportedValueException.unless(length <= in.available());
    return length;
  }

  private String readNewString() throws IOException {
    int start = in.position();
    int length = (char) in.readBigEndian(Short.BYTES);
    int offset = in.take(length);
    int allBits = 0;
    for (int i = 0; i < length; i++) {
      allBits |= in.byteAt(offset + i);
    }
    String text;
    // If no byte has its top bit set, the text is ASCII and needs no decoding.
    if (allBits >= 0) {
      text = new String(in.array(), offset, length, StandardCharsets.ISO_8859_1);
    } else {
      in.seek(start);
      text = DataInputStream.readUTF(new DataInputStream(in));
    }
    handles.add(text);
    return text;
  }
}
