package io.streambox.beam.internal.userstate;

import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.state.BagState;
import org.apache.beam.sdk.state.CombiningState;
import org.apache.beam.sdk.state.MapState;
import org.apache.beam.sdk.state.MultimapState;
import org.apache.beam.sdk.state.OrderedListState;
import org.apache.beam.sdk.state.SetState;
import org.apache.beam.sdk.state.StateBinder;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.ValueState;
import org.apache.beam.sdk.state.WatermarkHoldState;
import org.apache.beam.sdk.transforms.Combine;
import org.apache.beam.sdk.transforms.CombineWithContext;
import org.apache.beam.sdk.transforms.windowing.TimestampCombiner;

/** Creates the state object for each of a DoFn's StateSpecs. */
record UserStateBinder(StateCodecs codecs, CombineWithContext.Context combineContext)
    implements StateBinder {
  private <T> StoredValues<T> values(String id, Coder<T> coder) {
    return new StoredValues<>(codecs.forValues(id, coder));
  }

  private <T> StoredValues<T> keys(String id, Coder<T> coder) {
    return new StoredValues<>(codecs.forKeys(id, coder));
  }

  @Override
  public <T> ValueState<T> bindValue(String id, StateSpec<ValueState<T>> spec, Coder<T> coder) {
    return new SingleValueState.Plain<>(values(id, coder));
  }

  @Override
  public <T> BagState<T> bindBag(String id, StateSpec<BagState<T>> spec, Coder<T> coder) {
    return new Bag<>(values(id, coder));
  }

  @Override
  public <T> SetState<T> bindSet(String id, StateSpec<SetState<T>> spec, Coder<T> coder) {
    return new UserKeyedState.AsSet<>(keys(id, coder));
  }

  @Override
  public <K, V> MapState<K, V> bindMap(
      String id, StateSpec<MapState<K, V>> spec, Coder<K> keyCoder, Coder<V> valueCoder) {
    return new UserKeyedState.AsMap<>(keys(id, keyCoder), values(id, valueCoder));
  }

  @Override
  public <K, V> MultimapState<K, V> bindMultimap(
      String id, StateSpec<MultimapState<K, V>> spec, Coder<K> keyCoder, Coder<V> valueCoder) {
    return new UserKeyedState.AsMultimap<>(keys(id, keyCoder), values(id, valueCoder));
  }

  @Override
  public <T> OrderedListState<T> bindOrderedList(
      String id, StateSpec<OrderedListState<T>> spec, Coder<T> coder) {
    return new OrderedList<>(values(id, coder));
  }

  @Override
  public <I, A, O> CombiningState<I, A, O> bindCombining(
      String id,
      StateSpec<CombiningState<I, A, O>> spec,
      Coder<A> coder,
      Combine.CombineFn<I, A, O> fn) {
    return new SingleValueState.Combining<>(values(id, coder), fn);
  }

  @Override
  public <I, A, O> CombiningState<I, A, O> bindCombiningWithContext(
      String id,
      StateSpec<CombiningState<I, A, O>> spec,
      Coder<A> coder,
      CombineWithContext.CombineFnWithContext<I, A, O> fn) {
    return bindCombining(id, spec, coder, new ContextualCombineFn<>(fn, combineContext));
  }

  @Override
  @SuppressWarnings("deprecation") // The method is still part of the interface.
  public WatermarkHoldState bindWatermark(
      String id, StateSpec<WatermarkHoldState> spec, TimestampCombiner combiner) {
    throw new UnsupportedOperationException("Watermark holds are not state that a DoFn can have");
  }

  private static final class ContextualCombineFn<I, A, O> extends Combine.CombineFn<I, A, O> {
    private final CombineWithContext.CombineFnWithContext<I, A, O> fn;
    private final transient CombineWithContext.Context context;

    ContextualCombineFn(
        CombineWithContext.CombineFnWithContext<I, A, O> fn, CombineWithContext.Context context) {
      this.fn = fn;
      this.context = context;
    }

    @Override
    public A createAccumulator() {
      return fn.createAccumulator(context);
    }

    @Override
    public A addInput(A accumulator, I input) {
      return fn.addInput(accumulator, input, context);
    }

    @Override
    public A mergeAccumulators(Iterable<A> accumulators) {
      return fn.mergeAccumulators(accumulators, context);
    }

    @Override
    public O extractOutput(A accumulator) {
      return fn.extractOutput(accumulator, context);
    }
  }
}
