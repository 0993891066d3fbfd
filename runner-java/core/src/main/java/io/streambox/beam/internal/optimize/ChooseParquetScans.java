package io.streambox.beam.internal.optimize;

import io.streambox.beam.internal.beam.SchemaConversions;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.LogicalPlan;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.ParDoOperator;
import io.streambox.beam.internal.logical.ParquetScan;
import io.streambox.beam.internal.logical.RowOperator;
import io.streambox.beam.internal.logical.RowTransform;
import io.streambox.beam.internal.logical.StoredState;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.parquet.ParquetSupport;
import io.streambox.beam.internal.rows.Expressions;
import io.streambox.beam.internal.rows.Leaf;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.beam.sdk.transforms.DoFn;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a read of Parquet in Java unless the engine can decode it and only row operators read its
 * records. A {@code Convert.toRows} after the read is made such an operator, and Java may read the
 * Rows that it gives. This rule comes before {@link PushDownRowOperators}.
 */
record ChooseParquetScans(JobSettings settings, StoredState stored) implements Rule {
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    Set<String> records =
        plan.operators().stream()
            .flatMap(ChooseParquetScans::scansIn)
            .map(scan -> scan.output().id())
            .collect(Collectors.toSet());
    if (records.isEmpty()) {
      return plan;
    }
    LogicalPlan converted =
        plan.map(
            ParDoOperator.class,
            parDo -> records.contains(parDo.input().id()) ? asProjection(parDo) : parDo);
    // This shows which of the records' readers would be native if the scans were.
    LogicalPlan ifNative = new PushDownRowOperators(stored).apply(converted);
    return converted.map(Operator.class, operator -> choose(operator, ifNative));
  }

  private static Stream<ParquetScan> scansIn(Operator operator) {
    if (operator instanceof RowTransform transform) {
      return Stream.concat(transform.operators().stream(), transform.expansion().stream())
          .flatMap(ChooseParquetScans::scansIn);
    }
    return operator instanceof ParquetScan scan ? Stream.of(scan) : Stream.empty();
  }

  /** Gives a {@code Convert.toRows} a native form, and returns any other ParDo as it is. */
  private static Operator asProjection(ParDoOperator parDo) {
    if (!isToRows(parDo)) {
      return parDo;
    }
    List<Leaf> fields = parDo.input().fields();
    Edge rows = parDo.outputs().get(0);
    return rows.holdsRows(Leaf.describe(fields))
        ? RowTransform.ifInputIsNative(
            new RowOperator.Calc(
                parDo.name(),
                /* condition= */ null,
                Expressions.columns(fields),
                parDo.input(),
                rows),
            List.of(parDo))
        : parDo;
  }

  private static boolean isToRows(Operator operator) {
    DoFn<?, ?> doFn = operator instanceof ParDoOperator parDo ? parDo.fn().compiledDoFn() : null;
    return doFn != null && SchemaConversions.isToRows(doFn);
  }

  private Operator choose(Operator operator, LogicalPlan ifNative) {
    if (!(operator instanceof RowTransform transform)) {
      return operator;
    } else if (transform.operators().size() == 1
        && transform.operators().get(0) instanceof ParquetScan scan) {
      // PushDownRowOperators says why it keeps a read that the snapshot has in Java's form.
      boolean isStoredExpanded =
          ifNative.operatorsOf(ParquetScan.class).noneMatch(any -> any.name().equals(scan.name()));
      String reason = isStoredExpanded ? null : whyNotNative(scan, ifNative);
      return reason == null
          ? transform
          : RowTransform.notNative(transform.name(), reason, transform.expansion());
    }
    return new RowTransform(
        transform.name(),
        transform.operators(),
        transform.expansion().stream().map(part -> choose(part, ifNative)).toList(),
        transform.needsNativeInput(),
        transform.whyNotNative());
  }

  private @Nullable String whyNotNative(ParquetScan scan, LogicalPlan ifNative) {
    Edge records = scan.output();
    List<Operator> javaReaders =
        ifNative.consumersOf(records).stream()
            .filter(reader -> !(reader instanceof RowOperator))
            .toList();
    if (javaReaders.stream().anyMatch(ChooseParquetScans::isToRows)) {
      // SQL labels the Rows with the table's types, though Avro has no DATE, SMALLINT or TINYINT
      // that Beam converts to them.
      return "Beam's reader gives other types than the table declares";
    } else if (!javaReaders.isEmpty() || ifNative.isSideInput(records)) {
      return "Java code reads its Avro records";
    } else if (scan.read().isCustomized()) {
      return "it has a Hadoop configuration or an Avro data model of its own";
    }
    String unsupported = ParquetSupport.whyNotFor(records.fields());
    return unsupported != null ? unsupported : ParquetSupport.whyNotIn(settings);
  }
}
