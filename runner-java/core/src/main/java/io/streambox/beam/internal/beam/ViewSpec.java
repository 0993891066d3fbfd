package io.streambox.beam.internal.beam;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.runners.core.InMemoryMultimapSideInputView;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.transforms.Materializations;
import org.apache.beam.sdk.transforms.ViewFn;
import org.apache.beam.sdk.transforms.windowing.WindowMappingFn;
import org.apache.beam.sdk.util.construction.PCollectionViewTranslation;
import org.apache.beam.sdk.util.construction.ParDoTranslation;
import org.apache.beam.sdk.values.KV;
import org.jspecify.annotations.Nullable;

/**
 * Describes how a DoFn reads one side input: its ViewFn, its window mapping and its access pattern.
 * Immutable.
 */
public final class ViewSpec {
  private final RunnerApi.SideInput proto;

  public ViewSpec(RunnerApi.SideInput proto) {
    this.proto = proto;
  }

  /** Deserializes a new copy of the ViewFn. Requires that the side input is a Java DoFn's. */
  @SuppressWarnings("unchecked")
  public ViewFn<Object, ?> newViewFn() {
    try {
      return (ViewFn<Object, ?>) PCollectionViewTranslation.viewFnFromProto(proto.getViewFn());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Deserializes a new copy of the window mapping. Returns null if the mapping is another SDK's.
   * The planner leaves such a mapping in place only where the stage waits for the whole view, and
   * so has no need to map windows.
   */
  public @Nullable WindowMappingFn<?> newWindowMappingFn() throws IOException {
    if (!proto
        .getWindowMappingFn()
        .getUrn()
        .equals(ParDoTranslation.CUSTOM_JAVA_WINDOW_MAPPING_FN_URN)) {
      return null;
    }
    return PCollectionViewTranslation.windowMappingFnFromProto(proto.getWindowMappingFn());
  }

  /** Whether the ViewFn takes a {@link #multimapView}. Otherwise it takes an IterableView. */
  public boolean isMultimap() {
    return proto.getAccessPattern().getUrn().equals(Materializations.MULTIMAP_MATERIALIZATION_URN);
  }

  /** Indexes the pairs by key, in memory. */
  public static Materializations.MultimapView<Object, Object> multimapView(
      Coder<Object> keyCoder, List<KV<Object, Object>> pairs) {
    return InMemoryMultimapSideInputView.fromIterable(keyCoder, pairs);
  }
}
