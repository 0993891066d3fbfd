package io.streambox.beam.internal.userstate;

import io.streambox.beam.internal.codec.ByteSink;
import io.streambox.beam.internal.state.KeyRange;
import io.streambox.beam.internal.state.Lazy;
import org.apache.beam.sdk.state.OrderedListState;
import org.apache.beam.sdk.values.TimestampedValue;
import org.joda.time.Instant;

/** Values under their timestamps. */
final class OrderedList<T> extends BoundState implements OrderedListState<T> {
  private final StoredValues<T> values;

  OrderedList(StoredValues<T> values) {
    this.values = values;
  }

  @Override
  public void add(TimestampedValue<T> value) {
    ByteSink encoded = values.encode(value.getValue());
    variable()
        .append(
            KeyRange.sortKey(value.getTimestamp().getMillis()), encoded.array(), encoded.size());
  }

  @Override
  public Iterable<TimestampedValue<T>> read() {
    return read(KeyRange.ALL);
  }

  private Iterable<TimestampedValue<T>> read(KeyRange range) {
    return Lazy.flatMap(
        stored(range),
        entry -> {
          Instant timestamp = Instant.ofEpochMilli(KeyRange.valueOfSortKey(entry.key()));
          return Lazy.<T, TimestampedValue<T>>map(
                  () -> values.decodeAll(entry), value -> TimestampedValue.of(value, timestamp))
              .iterator();
        });
  }

  @Override
  public Iterable<TimestampedValue<T>> readRange(Instant first, Instant limit) {
    return read(KeyRange.ofSortKeys(first.getMillis(), limit.getMillis()));
  }

  @Override
  public void clearRange(Instant first, Instant limit) {
    variable().erase(KeyRange.ofSortKeys(first.getMillis(), limit.getMillis()));
  }

  @Override
  public OrderedListState<T> readRangeLater(Instant first, Instant limit) {
    return this;
  }

  @Override
  public OrderedListState<T> readLater() {
    return this;
  }
}
