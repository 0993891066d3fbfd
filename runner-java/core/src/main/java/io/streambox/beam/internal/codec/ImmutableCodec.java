package io.streambox.beam.internal.codec;

/** A codec none of whose values can be changed in place. */
abstract class ImmutableCodec extends Codec {
  @Override
  public final boolean isImmutable() {
    return true;
  }
}
