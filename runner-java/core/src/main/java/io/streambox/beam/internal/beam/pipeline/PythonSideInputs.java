package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.logical.SideInputRef;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.WritableByteChannel;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.io.Compression;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;

/**
 * Makes Python's harness read a side input in the global window again when it is updated.
 *
 * <p>The harness keeps the first value for ever if the side input's window mapping is Beam's own
 * function for the global window. So the harness is given another function that does the same. One
 * of Beam's {@code --experiments} would also turn that caching off, but a job server cannot set one
 * in a LOOPBACK harness.
 */
final class PythonSideInputs {
  private static final String PICKLED_MAPPING = "beam:window_mapping_fn:pickled_python:v1";

  /** {@code functools.partial(_global_window_mapping_fn)}, in pickle's text protocol. */
  private static final String WRAPPED_MAPPING =
      """
      cfunctools
      partial
      (capache_beam.transforms.sideinputs
      _global_window_mapping_fn
      tR.""";

  private PythonSideInputs() {}

  /**
   * Replaces the window mapping of each unbounded Python side input in the global window, in the
   * ParDo's payload.
   */
  static void followUpdates(RunnerApi.ParDoPayload.Builder payload, List<SideInputRef> sideInputs) {
    for (SideInputRef side : sideInputs) {
      RunnerApi.SideInput.Builder proto = payload.getSideInputsOrThrow(side.tag()).toBuilder();
      if (proto.getWindowMappingFn().getUrn().equals(PICKLED_MAPPING)
          && side.data().windowing().isGlobal()
          && !side.data().bounded()) {
        proto.getWindowMappingFnBuilder().setPayload(encodeAsBeamsPickler(WRAPPED_MAPPING));
        payload.putSideInputs(side.tag(), proto.build());
      }
    }
  }

  private static ByteString encodeAsBeamsPickler(String pickle) {
    ByteArrayOutputStream compressed = new ByteArrayOutputStream();
    try (WritableByteChannel out =
        Compression.BZIP2.writeCompressed(Channels.newChannel(compressed))) {
      out.write(ByteBuffer.wrap(pickle.getBytes(StandardCharsets.US_ASCII)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return ByteString.copyFrom(Base64.getEncoder().encode(compressed.toByteArray()));
  }
}
