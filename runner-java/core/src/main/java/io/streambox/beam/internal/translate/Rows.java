package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.bundle.SpanCodec;
import io.streambox.beam.internal.bundle.WindowAssigner;
import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.codec.Codecs;
import io.streambox.beam.internal.proto.WireFormat;
import io.streambox.beam.internal.step.RowFormat;

/**
 * How a dataset's elements travel along one edge of the plan.
 *
 * @param namesWindows whether every row must name its window, rather than leave it to the engine
 * @param wireValues whether values are in their wire encoding, which keys always are
 */
record Rows(Dataset data, Form form, boolean namesWindows, boolean wireValues) {
  enum Form {
    /** Each element whole, as a row's value. */
    ELEMENTS,
    /** KVs, with their key as the row's. */
    PAIRS,
    /** What a grouping makes of those: each row is a key and all of its values. */
    GROUPS
  }

  Rows as(Form other) {
    return new Rows(data, other, namesWindows, wireValues);
  }

  RowFormat forJava(Coders coders) {
    String value = valueCoder(coders);
    return forJava(
        coders,
        wireValues
            ? Codecs.forKey(coders.get(coders.wire(value)))
            : Codecs.forValue(coders.get(value)));
  }

  RowFormat forJava(Coders coders, Codec values) {
    Codec keys =
        form == Form.ELEMENTS
            ? null
            : Codecs.forKey(coders.get(coders.wire(coders.keyOf(data.coderId()))));
    WindowAssigner assigner = namesWindows ? null : WindowAssigner.of(data.windowFn());
    return new RowFormat(keys, values, new SpanCodec(data.windowFn().windowCoder(), assigner));
  }

  WireFormat forEngine(Coders coders) {
    WireFormat.Builder format =
        WireFormat.newBuilder()
            .setWindowsValue(SpanCodec.kindOf(data.windowFn().windowCoder()))
            .setValue(coders.shape(valueCoder(coders)))
            .setGrouped(form == Form.GROUPS);
    if (form != Form.ELEMENTS) {
      format.setKey(coders.shape(coders.keyOf(data.coderId())));
    }
    return format.build();
  }

  /** The coder of the windowed values at a harness's port. */
  String forHarness(Coders coders) {
    String element =
        form == Form.GROUPS
            ? coders.kv(
                coders.wire(coders.keyOf(data.coderId())),
                coders.stateBackedIterable(coders.wire(valueCoder(coders))))
            : coders.wire(data.coderId());
    return coders.windowed(element, coders.wireWindow(data.strategy().getWindowCoderId()));
  }

  String elementCoder(Coders coders) {
    return form == Form.GROUPS
        ? coders.kv(coders.keyOf(data.coderId()), coders.iterable(valueCoder(coders)))
        : data.coderId();
  }

  private String valueCoder(Coders coders) {
    return form == Form.ELEMENTS ? data.coderId() : coders.valueOf(data.coderId());
  }
}
