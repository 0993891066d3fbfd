package io.streambox.beam.internal.codec;

import com.google.common.collect.ObjectArrays;
import java.io.DataInputStream;
import java.io.IOException;
import org.apache.beam.sdk.coders.SerializableCoder;

/** Finds the classes that the serialised values of one coder name. Thread-safe. */
final class SerialClasses {
  /** Any further classes are looked up by name each time. */
  private static final int MAX_REMEMBERED = 32;

  /** Threads race to replace this array. A class that is lost by that is only looked up again. */
  private volatile SerialClass[] seen = new SerialClass[0];

  /**
   * Finds a class as SerializableCoder's ObjectInputStream would, which is by Beam's class loader.
   */
  static Class<?> resolve(String name) throws ClassNotFoundException {
    return Class.forName(name, false, SerializableCoder.class.getClassLoader());
  }

  /** Reads the first piece of a {@link SerialClass#descriptor}, and returns its class. */
  SerialClass readStartOfDescriptor(ByteSource in) throws IOException {
    SerialClass[] known = seen;
    for (SerialClass type : known) {
      if (in.skipIfNext(type.descriptor[0])) {
        return type;
      }
    }
    int start = in.position();
    // The class's name follows the descriptor's tag.
    in.take(1);
    SerialClass type;
    try {
      type = SerialClass.of(resolve(DataInputStream.readUTF(new DataInputStream(in))));
    } catch (ClassNotFoundException e) {
      throw UnsupportedValueException.get();
    }
    in.seek(start);
    UnsupportedValueException.unless(in.skipIfNext(type.descriptor[0]));
    if (known.length < MAX_REMEMBERED) {
      seen = ObjectArrays.concat(known, type);
    }
    return type;
  }
}
