package io.streambox.beam.internal.codec;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.util.List;
import org.apache.beam.sdk.coders.Coder;

/**
 * Makes codecs that write ProtoCoder's nested encoding: a varint length, and then the message. They
 * call the message's own generated code on arrays, where the coder gives it streams, for each of
 * which Protobuf allocates a buffer of kilobytes.
 *
 * <p>The runner's copy of Protobuf is shaded, so the user's is reached through method handles.
 */
final class ProtobufCodecs {
  /** A message is read whole, so its format has a header and no fields. */
  private record MessageFormat(MethodHandle toByteArray, MethodHandle parse)
      implements RecordFormat {
    @Override
    public void writeHeader(Object message, ByteSink out) throws Throwable {
      ScalarCodecs.BYTES.write((byte[]) toByteArray.invokeExact(message), out);
    }

    @Override
    public Object readHeader(ByteSource in) throws Throwable {
      int length = (int) in.readVarint();
      return (Object) parse.invokeExact(in.array(), in.take(length), length);
    }
  }

  private ProtobufCodecs() {}

  static Codec of(Coder<?> coder) throws UnsupportedTypeException, ReflectiveOperationException {
    MethodHandles.Lookup lookup = MethodHandles.publicLookup();
    Class<?> type = (Class<?>) coder.getClass().getMethod("getMessageType").invoke(coder);
    Method getExtensions = coder.getClass().getMethod("getExtensionRegistry");
    Class<?> liteRegistry = getExtensions.getReturnType().getSuperclass();
    Method getParser = type.getMethod("getParserForType");
    Method parseFrom =
        getParser
            .getReturnType()
            .getMethod("parseFrom", byte[].class, int.class, int.class, liteRegistry);
    MethodHandle parse =
        lookup
            .unreflect(parseFrom)
            .bindTo(getParser.invoke(type.getMethod("getDefaultInstance").invoke(null)));
    MessageFormat format =
        new MessageFormat(
            lookup
                .findVirtual(type, "toByteArray", MethodType.methodType(byte[].class))
                .asType(MethodType.methodType(byte[].class, Object.class)),
            MethodHandles.insertArguments(parse, 3, getExtensions.invoke(coder)));
    return RecordCodecGenerator.generate(type.getSimpleName(), format, List.of());
  }
}
