package io.streambox.beam.internal.codec;

import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import java.util.List;
import java.util.Set;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.RowCoder;
import org.apache.beam.sdk.coders.SerializableCoder;
import org.apache.beam.sdk.schemas.SchemaCoder;

/**
 * Makes the codecs for users' own record types: those with a schema, and those of Avro, Protobuf
 * and Java serialisation. Each writes exactly its coder's bytes, so that neither keys nor snapshots
 * depend on whether a type got a codec. Thread-safe.
 */
final class RecordCodecs {
  /** Beam's extensions may be absent, so their coders are recognised by name. */
  private static final String EXTENSIONS = "org.apache.beam.sdk.extensions.";

  private static final Set<String> AVRO_CODERS =
      Set.of(EXTENSIONS + "avro.coders.AvroCoder", EXTENSIONS + "avro.coders.AvroGenericCoder");

  /**
   * The writers and readers of one edge share a codec, so that it is compiled only once. Coders are
   * compared by identity, since some that encode differently are equal.
   */
  private static final LoadingCache<Coder<?>, Codec> BY_CODER =
      CacheBuilder.newBuilder()
          .weakKeys()
          .weakValues()
          .build(CacheLoader.from(RecordCodecs::create));

  private RecordCodecs() {}

  /** Returns the codec for a coder of any kind, which may be one that only calls the coder. */
  static Codec of(Coder<?> coder) {
    return isRecord(coder) ? BY_CODER.getUnchecked(coder) : new CoderCodec(coder);
  }

  /** Whether this is one of the four kinds of coder that this class makes codecs for. */
  static boolean isRecord(Coder<?> coder) {
    return isSchema(coder)
        || isAvro(coder)
        || isProtobuf(coder)
        || coder.getClass() == SerializableCoder.class;
  }

  /** Describes the codec for a coder of records. */
  static CodecDescription describe(Coder<?> coder) {
    String type = coder.getEncodedTypeDescriptor().getRawType().getSimpleName();
    if (of(coder) instanceof CoderCodec slow) {
      String coderName = coder.getClass().getSimpleName();
      return new CodecDescription(
          coderName + "<" + type + ">", List.of(type + " keeps " + coderName + ": " + slow.reason));
    }
    return new CodecDescription(kindOf(coder) + " " + type, List.of());
  }

  private static String kindOf(Coder<?> coder) {
    if (isSchema(coder)) {
      return "schema";
    } else if (isAvro(coder)) {
      return "Avro";
    }
    return isProtobuf(coder) ? "Protobuf" : "Serializable";
  }

  static boolean isProtobuf(Coder<?> coder) {
    return coder.getClass().getName().equals(EXTENSIONS + "protobuf.ProtoCoder");
  }

  private static boolean isSchema(Coder<?> coder) {
    return coder.getClass() == SchemaCoder.class || coder.getClass() == RowCoder.class;
  }

  private static boolean isAvro(Coder<?> coder) {
    return AVRO_CODERS.contains(coder.getClass().getName());
  }

  /**
   * Returns a fast codec that falls back to the coder for the values that it cannot handle, or only
   * the coder if no fast codec can be made.
   */
  private static Codec create(Coder<?> coder) {
    try {
      return Codecs.copyOf(FallbackCodec.class, withoutFallback(coder), new CoderCodec(coder));
    } catch (UnsupportedTypeException e) {
      return CoderCodec.because(String.valueOf(e.getMessage()), coder);
    } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
      // The coder may work where its codec cannot even be made, as when a class that is only ever
      // encoded has no constructor. If the type is at fault, the coder will say so.
      return CoderCodec.because(e.toString(), coder);
    }
  }

  /** Returns a codec that throws for any value that only the coder can handle. */
  static Codec withoutFallback(Coder<?> coder)
      throws UnsupportedTypeException, ReflectiveOperationException {
    if (isSchema(coder)) {
      return SchemaCodecs.of((SchemaCoder<?>) coder);
    } else if (isAvro(coder)) {
      return AvroCodecs.of(coder);
    } else if (isProtobuf(coder)) {
      return ProtobufCodecs.of(coder);
    }
    return new SerializableCodec(((SerializableCoder<?>) coder).getRecordType());
  }
}
