package io.streambox.beam.internal.beam.options;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.Supplier;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.util.construction.PipelineOptionsTranslation;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.Struct;

/** A pipeline's options in the portable form that an SDK harness is given. Thread-safe. */
public final class HarnessOptions {
  private final Supplier<Struct> struct;

  private HarnessOptions(Supplier<Struct> struct) {
    this.struct = struct;
  }

  /**
   * Wraps Java options. Their conversion is put off until it is needed, since most Java jobs start
   * no harness.
   */
  public static HarnessOptions of(PipelineOptions options) {
    return new HarnessOptions(() -> PipelineOptionsTranslation.toProto(options));
  }

  /** Wraps options that are in the portable form already. */
  public static HarnessOptions fromStruct(Struct struct) {
    return new HarnessOptions(() -> struct);
  }

  /** Reads what {@link #toBytes} wrote. */
  public static HarnessOptions fromBytes(byte[] bytes) {
    try {
      return fromStruct(Struct.parseFrom(bytes));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public byte[] toBytes() {
    return get().toByteArray();
  }

  public Struct get() {
    return struct.get();
  }
}
