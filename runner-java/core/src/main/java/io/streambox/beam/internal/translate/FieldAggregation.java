package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.beam.PrivateFields;
import io.streambox.beam.internal.codec.WordCodec;
import io.streambox.beam.internal.proto.Grouping;
import io.streambox.beam.internal.proto.RowColumn;
import io.streambox.beam.internal.proto.RowPlan;
import io.streambox.beam.internal.proto.RowSchema;
import io.streambox.beam.internal.rows.Leaf;
import io.streambox.beam.internal.rows.Selection;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.beam.sdk.schemas.FieldAccessDescriptor;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.SchemaCoder;
import org.jspecify.annotations.Nullable;

/** A grouping of rows by some fields, with native aggregates of others. It may have none. */
record FieldAggregation(List<Leaf> key, List<Lane> lanes) {
  private static final int MAX_LANES = 64;
  private static final RowColumn ONE = RowFeed.constant(1);

  /** {@code field} is null for a count. */
  record Lane(NativeAggregate aggregate, @Nullable Leaf field) {
    static @Nullable Lane of(Object aggregation, Schema schema) {
      Object fn = PrivateFields.read(aggregation, "fn");
      NativeAggregate aggregate = fn == null ? null : NativeAggregate.of(fn);
      if (aggregate == null) {
        return null;
      } else if (aggregate.inputs().equals(WordCodec.ONE)) {
        return new Lane(aggregate, null);
      }
      List<Leaf> fields = selected(aggregation, "fieldsToAggregate", schema);
      Lane lane = fields == null || fields.size() != 1 ? null : new Lane(aggregate, fields.get(0));
      return lane != null && lane.takes(Objects.requireNonNull(lane.field)) ? lane : null;
    }

    /** Otherwise Beam's function would throw, and it is left to. */
    private boolean takes(Leaf leaf) {
      boolean isNumber =
          leaf.type().getTypeName().isNumericType() && leaf.packedType() != RowSchema.Type.OPAQUE;
      return !leaf.type().getNullable()
          && (isMean() ? isNumber : leaf.packedType() == resultType());
    }

    boolean isMean() {
      return aggregate.reduction() == Grouping.Reduction.MEAN;
    }

    RowSchema.Type resultType() {
      if (aggregate.results().equals(WordCodec.DOUBLE)) {
        return RowSchema.Type.DOUBLE;
      }
      return aggregate.results().equals(WordCodec.LONG)
          ? RowSchema.Type.INT64
          : RowSchema.Type.INT32;
    }

    /** The engine works on 64 bits. */
    RowColumn narrow(RowColumn result) {
      if (resultType() != RowSchema.Type.INT32) {
        return result;
      }
      boolean wraps = aggregate.results().equals(WordCodec.INTEGER);
      return result.toBuilder()
          .setConversion(
              wraps ? RowColumn.Conversion.WRAP_TO_INT32 : RowColumn.Conversion.CLAMP_TO_INT32)
          .build();
    }

    boolean needsConversion() {
      return field != null && isMean() && !field.isReal();
    }

    RowColumn input(RowFeed feed) {
      RowColumn column = field == null ? ONE : feed.columnOf(field);
      return needsConversion()
          ? column.toBuilder().setConversion(RowColumn.Conversion.TO_DOUBLE).build()
          : column;
    }

    /** A column can have only one conversion. */
    boolean canRead(RowFeed feed) {
      return field == null
          || !needsConversion()
          || feed.columnOf(field).getConversion() == RowColumn.Conversion.NONE;
    }
  }

  static FieldAggregation distinct(List<Leaf> fields) {
    return new FieldAggregation(fields, List.of());
  }

  /** From Beam's Group.CombineFieldsByFields. Null unless the engine can do all of it. */
  static @Nullable FieldAggregation of(@Nullable Object group, Dataset input, Translation job) {
    SchemaCoder<?> coder = job.rowPlans.coderOf(input);
    Object byFields = group == null ? null : PrivateFields.read(group, "byFields");
    Object fn = group == null ? null : PrivateFields.read(group, "schemaAggregateFn");
    if (coder == null
        || byFields == null
        || fn == null
        || !(PrivateFields.read(fn, "fieldAggregations") instanceof List<?> aggregations)) {
      return null;
    }
    List<Leaf> key = selected(byFields, "fieldAccessDescriptor", coder.getSchema());
    List<Lane> lanes =
        aggregations.stream()
            .flatMap(each -> Stream.ofNullable(Lane.of(each, coder.getSchema())))
            .toList();
    return key == null || lanes.size() < aggregations.size()
        ? null
        : new FieldAggregation(key, lanes);
  }

  private static @Nullable List<Leaf> selected(Object holder, String name, Schema schema) {
    return PrivateFields.read(holder, name) instanceof FieldAccessDescriptor access
        ? Selection.of(access, schema)
        : null;
  }

  /** Returns false, having added nothing, if the engine cannot do it here. */
  boolean add(String name, Dataset input, Dataset output, Translation job) {
    RowSchema.Builder results = RowSchema.newBuilder();
    lanes.forEach(lane -> results.addFieldsBuilder().setType(lane.resultType()));
    boolean isWide = lanes.size() > 1;
    if ((isWide && (lanes.size() > MAX_LANES || !Groupings.closesOnce(input)))
        || !job.rowPlans.feedsOf(input).stream()
            .allMatch(feed -> lanes.stream().allMatch(lane -> lane.canRead(feed)))
        || !job.rowPlans.holds(
            output, Leaf.describe(key).toBuilder().mergeFrom(results.build()).build())) {
      return false;
    }
    Stream<Leaf> aggregated = lanes.stream().flatMap(lane -> Stream.ofNullable(lane.field));
    List<RowFeed> feeds =
        job.rowPlans.reach(name, input, Stream.concat(key.stream(), aggregated).toList());
    List<NativeAggregate> aggregates = lanes.stream().map(Lane::aggregate).toList();
    List<NativeAggregate> done = lanes.isEmpty() ? List.of(NativeAggregate.DISTINCT) : aggregates;
    String detail = done.stream().map(NativeAggregate::name).collect(Collectors.joining(", "));
    Groupings grouping =
        new Groupings(job, name, input, done.get(0).reduction(), Groupings.Values.ELEMENTS, detail);
    if (isWide) {
      done.forEach(
          lane -> grouping.untriggered().getColumnsBuilder().addReductions(lane.reduction()));
    }
    job.rowPlans.write(input, feeds, grouping.node, key, this::inputsIn);

    if (lanes.isEmpty()) {
      results.addFieldsBuilder().setType(RowSchema.Type.INT64);
    }
    RowFeed feed =
        job.rowPlans.startAt(
            grouping.addReadingNode(),
            RowPlan.newBuilder().setKeys(Leaf.describe(key)).setValues(results));
    List<RowColumn> columns = new ArrayList<>(feed.columns().subList(0, key.size()));
    lanes.forEach(lane -> columns.add(lane.narrow(feed.columns().get(columns.size()))));
    job.rowPlans.put(output, List.of(feed.withColumns(columns)));
    return true;
  }

  private List<RowColumn> inputsIn(RowFeed feed) {
    List<RowColumn> columns = new ArrayList<>();
    for (Lane lane : lanes) {
      columns.add(lane.input(feed));
      if (lane.isMean() && lanes.size() > 1) {
        columns.add(ONE);
      }
    }
    return columns.isEmpty() ? List.of(ONE) : columns;
  }
}
