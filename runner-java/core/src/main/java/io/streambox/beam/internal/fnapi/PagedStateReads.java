package io.streambox.beam.internal.fnapi;

import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.beam.model.fnexecution.v1.BeamFnApi;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;

/**
 * Serves an SDK harness's state reads one page at a time. A harness may keep a continuation token
 * for a later Beam bundle, so a token cannot refer to an object in this process. It is instead the
 * number of bytes that have already been read, in decimal. Not thread-safe.
 */
final class PagedStateReads {
  private static final int PAGE_BYTES = 256 << 10;

  private record Position(BeamFnApi.StateKey key, long offset) {}

  /**
   * The iterators of unfinished reads, so that a read's next page need not skip over the earlier
   * pages.
   */
  private final Map<Position, Iterator<ByteString>> inProgress = new HashMap<>();

  /**
   * Returns the page that the request's token points to. Each of {@code chunks} holds whole values.
   * The supplier is called only if the read is not already in progress.
   */
  BeamFnApi.StateGetResponse read(
      BeamFnApi.StateRequest request, Supplier<Iterable<ByteString>> chunks) {
    ByteString token = request.getGet().getContinuationToken();
    long offset = token.isEmpty() ? 0 : Long.parseLong(token.toStringUtf8());
    Iterator<ByteString> rest = inProgress.remove(new Position(request.getStateKey(), offset));
    long toSkip = rest == null ? offset : 0;
    rest = rest == null ? chunks.get().iterator() : rest;
    ByteString page = ByteString.EMPTY;
    while (rest.hasNext() && page.size() < PAGE_BYTES) {
      ByteString chunk = rest.next();
      int skipped = (int) Math.min(toSkip, chunk.size());
      toSkip -= skipped;
      page = page.concat(chunk.substring(skipped));
    }
    BeamFnApi.StateGetResponse.Builder response =
        BeamFnApi.StateGetResponse.newBuilder().setData(page);
    if (rest.hasNext()) {
      inProgress.put(new Position(request.getStateKey(), offset + page.size()), rest);
      response.setContinuationToken(ByteString.copyFromUtf8(Long.toString(offset + page.size())));
    }
    return response.build();
  }
}
