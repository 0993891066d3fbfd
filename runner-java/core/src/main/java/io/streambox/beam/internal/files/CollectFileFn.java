package io.streambox.beam.internal.files;

import io.streambox.beam.internal.state.LazyIterables;
import org.apache.beam.sdk.state.BagState;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.state.Timer;
import org.apache.beam.sdk.state.TimerSpec;
import org.apache.beam.sdk.state.TimerSpecs;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.values.KV;

/**
 * Keeps a file's chunks of encoded records in state until the end-of-file marker, which is an empty
 * array, arrives or the window ends. Its output reads the chunks from the engine on demand, so the
 * next step must be in the same stage.
 */
public final class CollectFileFn extends DoFn<KV<byte[], byte[]>, KV<byte[], Iterable<byte[]>>> {
  public static final String CHUNKS = "chunks";
  public static final String END_OF_WINDOW = "endOfWindow";

  @StateId(CHUNKS)
  @SuppressWarnings("unused")
  private final StateSpec<BagState<Chunk>> chunksSpec = StateSpecs.bag(new Chunk.Coder());

  @TimerId(END_OF_WINDOW)
  @SuppressWarnings("unused")
  private final TimerSpec endSpec = TimerSpecs.timer(TimeDomain.EVENT_TIME);

  @ProcessElement
  public void process(
      @Element KV<byte[], byte[]> chunk,
      BoundedWindow window,
      @StateId(CHUNKS) BagState<Chunk> chunks,
      @TimerId(END_OF_WINDOW) Timer end,
      OutputReceiver<KV<byte[], Iterable<byte[]>>> out) {
    if (chunk.getValue().length > 0) {
      chunks.add(new Chunk(chunk.getValue()));
      end.set(window.maxTimestamp());
    } else {
      end.clear();
      flush(chunk.getKey(), chunks, out);
    }
  }

  /**
   * Outputs the file, unless it is empty. Late records may bring the end-of-file marker for a file
   * that was already output at the end of its window.
   */
  @OnTimer(END_OF_WINDOW)
  public void flush(
      @Key byte[] key,
      @StateId(CHUNKS) BagState<Chunk> chunks,
      OutputReceiver<KV<byte[], Iterable<byte[]>>> out) {
    if (!chunks.isEmpty().read()) {
      out.output(KV.of(key, LazyIterables.map(chunks.read(), Chunk::bytes)));
      chunks.clear();
    }
  }
}
