package io.streambox.beam.internal.flink;

import io.streambox.beam.internal.fragment.Fragment;
import io.streambox.beam.internal.fragment.SerializedJob;
import io.streambox.beam.internal.fragment.Subtask;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.api.java.typeutils.GenericTypeInfo;
import org.apache.flink.core.memory.ManagedMemoryUseCase;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.transformations.KeyedMultipleInputTransformation;
import org.apache.flink.streaming.api.transformations.OneInputTransformation;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.api.transformations.SideOutputTransformation;
import org.apache.flink.streaming.api.transformations.UnionTransformation;
import org.apache.flink.streaming.runtime.partitioner.BroadcastPartitioner;
import org.apache.flink.streaming.runtime.partitioner.CustomPartitionerWrapper;
import org.apache.flink.util.OutputTag;

/**
 * Adds an operator to a Flink job for each fragment, joined by streams of exchange buffers. Each
 * exchange buffer has the index of the subtask that it is addressed to.
 */
final class OperatorGraph {
  private static final TypeInformation<byte[]> EXCHANGE_BUFFERS =
      PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO;

  // The weights by which operators divide a slot's managed memory. A source needs less, as it holds
  // only rows that are on their way out.
  private static final int SOURCE_WEIGHT = 1;
  private static final int OTHER_WEIGHT = 3;

  private final StreamExecutionEnvironment flink;
  private final SerializedJob job;

  /**
   * Each fragment's operator, or the one that stands in for it, by the index in the job's plan of
   * the fragment's head.
   */
  private final Map<Integer, Transformation<byte[]>> byHead = new HashMap<>();

  OperatorGraph(StreamExecutionEnvironment flink, SerializedJob job) {
    this.flink = flink;
    this.job = job;
  }

  /**
   * Returns the tag of the side output that carries the exchange buffers for one node of the job's
   * plan.
   */
  static OutputTag<byte[]> tagOf(int readingNode) {
    return new OutputTag<>("to " + readingNode, EXCHANGE_BUFFERS);
  }

  /** Returns the uid of the Flink source that keeps a fragment's splits. */
  static String driverUidOf(Fragment fragment) {
    return fragment.id() + " splits";
  }

  /** Adds the fragments' operators. Each fragment must come after those that it reads. */
  void addAll(List<Fragment> fragments, Savepoint savepoint) {
    // The heads of the fragments that will emit nothing.
    Set<Integer> finished = new HashSet<>();
    for (Fragment fragment : fragments) {
      List<Integer> producers =
          fragment.exchangeInputs().stream().flatMap(input -> input.producers().stream()).toList();
      // Flink refuses a savepoint if a new operator is in front of one that had finished. If all of
      // the new one's producers had finished too, it would get no input. So it is left out, and one
      // of those stands in for it, to tell each of its readers that the input has ended.
      boolean getsNoInput =
          !savepoint.has(fragment) && !producers.isEmpty() && finished.containsAll(producers);
      byHead.put(fragment.head(), getsNoInput ? byHead.get(producers.get(0)) : add(fragment));
      if (getsNoInput || savepoint.hadFinished(fragment)) {
        finished.add(fragment.head());
      }
    }
  }

  /**
   * Adds a fragment's operator. It is declared as keyed, so that Flink gives each subtask a range
   * of key groups, though no record has a Flink key.
   */
  private Transformation<byte[]> add(Fragment fragment) {
    // A driver that is not chained to its operator shares a slot with it by this key, and the two
    // find each other by it.
    String coLocationKey = UUID.randomUUID().toString();
    boolean isSource = fragment.kind().isSource();
    Transformation<byte[]> operator =
        isSource
            ? readingOperator(fragment, coLocationKey)
            : receivingOperator(fragment, coLocationKey);
    operator.setUid(fragment.id());
    operator.setMaxParallelism(maxParallelismOf(fragment));
    operator.declareManagedMemoryUseCaseAtOperatorScope(
        ManagedMemoryUseCase.OPERATOR, isSource ? SOURCE_WEIGHT : OTHER_WEIGHT);
    flink.addOperator(operator);
    return operator;
  }

  /** Makes the operator of a fragment whose head is a source. Its only input is its driver. */
  private Transformation<byte[]> readingOperator(Fragment fragment, String coLocationKey) {
    Transformation<DriverReader> driver = driverOf(fragment, coLocationKey);
    OneInputTransformation<DriverReader, byte[]> operator =
        new OneInputTransformation<>(
            driver,
            "StreamBox",
            new OperatorFactory(job, fragment, coLocationKey),
            EXCHANGE_BUFFERS,
            driver.getParallelism());
    operator.setStateKeySelector(element -> 0);
    operator.setStateKeyType(Types.INT);
    return operator;
  }

  /**
   * Makes the operator of a fragment that receives exchange buffers. If the fragment has work to do
   * even when no input arrives, it also gets a driver in the same slot.
   */
  private Transformation<byte[]> receivingOperator(Fragment fragment, String coLocationKey) {
    KeyedMultipleInputTransformation<byte[]> operator =
        new KeyedMultipleInputTransformation<>(
            fragment.name(),
            new OperatorFactory(job, fragment, coLocationKey),
            EXCHANGE_BUFFERS,
            flink.getParallelism(),
            Types.INT);
    // The inputs need no key selectors, so those are null.
    fragment
        .exchangeInputs()
        .forEach(exchangeInput -> operator.addInput(streamInto(exchangeInput), null));
    if (fragment.kind() == Fragment.Kind.SELF_DRIVEN) {
      Transformation<DriverReader> driver = driverOf(fragment, coLocationKey);
      driver.setCoLocationGroupKey(coLocationKey);
      operator.setCoLocationGroupKey(coLocationKey);
      operator.addInput(driver, null);
    }
    return operator;
  }

  private Transformation<DriverReader> driverOf(Fragment fragment, String coLocationKey) {
    return flink
        .fromSource(
            new DriverSource(job, fragment, coLocationKey),
            WatermarkStrategy.noWatermarks(),
            fragment.name(),
            new GenericTypeInfo<>(DriverReader.class))
        .uid(driverUidOf(fragment))
        .setParallelism(Math.min(flink.getParallelism(), maxParallelismOf(fragment)))
        .setMaxParallelism(maxParallelismOf(fragment))
        .getTransformation();
  }

  private int maxParallelismOf(Fragment fragment) {
    // The native source is StreamIO, which listens at one address and so has one subtask.
    return fragment.kind() == Fragment.Kind.NATIVE_SOURCE ? 1 : flink.getMaxParallelism();
  }

  private Transformation<byte[]> streamInto(Fragment.ExchangeInput exchangeInput) {
    List<Transformation<byte[]>> streams = new ArrayList<>();
    for (int producer : exchangeInput.producers()) {
      streams.add(
          new SideOutputTransformation<>(byHead.get(producer), tagOf(exchangeInput.node())));
    }
    return new PartitionTransformation<>(
        new UnionTransformation<>(streams),
        exchangeInput.isBroadcast()
            ? new BroadcastPartitioner<>()
            : new CustomPartitionerWrapper<Integer, byte[]>(
                (addressee, subtasks) -> addressee % subtasks, Subtask::targetOf));
  }
}
