package io.streambox.beam.internal.codec;

/**
 * Describes the encoding of a record to {@link RecordCodecGenerator}: a header, which may be empty,
 * and then its fields. {@code start} is always the offset of the header.
 *
 * <p>Implement this interface and {@link FieldFormat} with Java records. The generated codec holds
 * them as constants, and the JIT takes the components of a constant record for constants too. So it
 * knows each field's getter and codec, and inlines them.
 */
interface RecordFormat {
  /** The encoding of one field. */
  interface FieldFormat {
    void write(Object record, ByteSink out, int start) throws Throwable;

    /** Reads the field into what {@link RecordFormat#readHeader} returned. */
    void read(ByteSource in, Object target, int start) throws Throwable;
  }

  default void writeHeader(Object record, ByteSink out) throws Throwable {}

  /** Returns the object that the fields are to be read into. */
  Object readHeader(ByteSource in) throws Throwable;

  /** Returns the record, once all of its fields have been read into {@code target}. */
  default Object finish(Object target) throws Throwable {
    return target;
  }
}
