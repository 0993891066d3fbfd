package io.streambox.beam.internal.optimize;

import com.google.common.collect.Iterables;
import io.streambox.beam.internal.beam.csv.CsvParsing;
import io.streambox.beam.internal.beam.json.JsonParsing;
import io.streambox.beam.internal.logical.DoFnSpec;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.ElementType;
import io.streambox.beam.internal.logical.HostStep;
import io.streambox.beam.internal.logical.LogicalPlan;
import io.streambox.beam.internal.logical.NeededColumns;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.ParDoOperator;
import io.streambox.beam.internal.logical.ParseText;
import io.streambox.beam.internal.logical.RowOperator;
import io.streambox.beam.internal.logical.RowTransform;
import io.streambox.beam.internal.logical.Scan;
import io.streambox.beam.internal.logical.Stateful;
import io.streambox.beam.internal.logical.StoredState;
import io.streambox.beam.internal.rows.Leaf;
import io.streambox.beam.internal.rows.TextFormat;
import io.streambox.beam.internal.step.FunctionCallSite;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.beam.sdk.coders.StringUtf8Coder;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ProcessFunction;
import org.jspecify.annotations.Nullable;

/**
 * Has the engine parse the records of JsonToRow and CsvIO, and of SQL's tables in JSON or CSV
 * format.
 *
 * <p>The engine parses only the records for which Beam's result is certain. It gives the others to
 * Beam's own code, which makes their rows or their errors, and those rows then join the engine's.
 *
 * <p>This rule must come before {@link PushDownRowOperators}, whose choices depend on which rows
 * are in the engine.
 */
record ParseTextInEngine(StoredState stored) implements Rule {
  private static final String UNPARSED = "/Unparsed";

  /**
   * One of the plan's parsers.
   *
   * @param parDos its ParDos, each of which reads the main output of the one before
   * @param fnForStrings stands in for the first of them, to parse what the engine does not
   * @param textOfElement gives an element's UTF-8, or is null if the elements are Strings
   */
  private record Parser(
      List<ParDoOperator> parDos,
      TextFormat format,
      DoFnSpec fnForStrings,
      @Nullable ProcessFunction<?, ?> textOfElement) {
    Edge rows() {
      ParDoOperator last = Iterables.getLast(parDos);
      return last.output(last.fn().requireJava().mainOutputTag());
    }
  }

  /**
   * Which fields of a record are used depends on which later transforms are native, and that in
   * turn on which records the engine parses. So the rule tries them all in the engine, and takes
   * some out until the rest can stay.
   */
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    List<Parser> candidates = parsersIn(plan);
    while (!candidates.isEmpty()) {
      LogicalPlan trial = plan;
      for (Parser parser : candidates) {
        trial = inEngine(trial, parser);
      }
      LogicalPlan pushedDown = new PushDownRowOperators(stored).apply(trial);
      NeededColumns needed = new NeededColumns(pushedDown);
      List<Parser> remaining = new ArrayList<>();
      for (Parser parser : candidates) {
        String reason = whyNotNative(parser, pushedDown, needed);
        ParDoOperator parDo = parser.parDos().get(0);
        if (reason == null) {
          remaining.add(parser);
        } else {
          Operator inJava = RowTransform.notNative(parDo.name(), reason, List.of(parDo));
          plan = replace(plan, parDo, List.of(inJava));
        }
      }
      if (remaining.size() == candidates.size()) {
        return trial;
      }
      candidates = remaining;
    }
    return plan;
  }

  /** Leaves out a parser whose output the user has given a coder that is not for its rows. */
  private static List<Parser> parsersIn(LogicalPlan plan) {
    List<Parser> parsers = new ArrayList<>();
    for (ParDoOperator parDo : plan.operatorsOf(ParDoOperator.class).toList()) {
      Parser parser = parserEndingWith(parDo, plan);
      if (parser != null
          && parser.rows().holdsRows(Leaf.describe(Leaf.allOf(parser.format().schema())))) {
        parsers.add(parser);
      }
    }
    return parsers;
  }

  private static @Nullable Parser parserEndingWith(ParDoOperator last, LogicalPlan plan) {
    DoFn<?, ?> doFn = last.fn().compiledDoFn();
    if (doFn == null) {
      return null;
    }
    JsonParsing json = JsonParsing.of(doFn);
    if (json != null) {
      DoFnSpec forStrings = last.fn().withRunnersDoFn(json.parserOfStrings());
      return new Parser(List.of(last), json, forStrings, json.textOfElement());
    } else if (CsvParsing.convertsCells(doFn)
        && plan.producerOf(last.input()) instanceof ParDoOperator first) {
      DoFn<?, ?> splitter = first.fn().compiledDoFn();
      return csvParser(
          List.of(first, last), splitter == null ? null : CsvParsing.ofCsvIo(splitter, doFn));
    }
    return csvParser(List.of(last), CsvParsing.ofSqlTable(doFn));
  }

  private static @Nullable Parser csvParser(List<ParDoOperator> parDos, @Nullable CsvParsing csv) {
    return csv == null
        ? null
        : new Parser(parDos, csv, parDos.get(0).fn(), /* textOfElement= */ null);
  }

  private static @Nullable String whyNotNative(
      Parser parser, LogicalPlan plan, NeededColumns needed) {
    String reason = parser.format().whyNotNative(needed.of(parser.rows()));
    return reason == null && feedsStatefulDoFn(plan, parser.rows())
        ? "a stateful DoFn needs its rows in order"
        : reason;
  }

  /**
   * Returns whether a stateful DoFn reads the edge with no grouping in between. It is promised each
   * key's elements in order, but the rows that Beam's code makes come after the engine's.
   */
  private static boolean feedsStatefulDoFn(LogicalPlan plan, Edge edge) {
    Set<String> seen = new HashSet<>();
    Deque<Edge> pending = new ArrayDeque<>(List.of(edge));
    while (!pending.isEmpty()) {
      for (Operator reader : plan.consumersOf(pending.pop())) {
        if (reader instanceof ParDoOperator parDo && parDo.fn().state() != null) {
          return true;
        } else if (!(reader instanceof Stateful)) {
          reader.outputs().stream().filter(output -> seen.add(output.id())).forEach(pending::add);
        }
      }
    }
    return false;
  }

  private static LogicalPlan inEngine(LogicalPlan plan, Parser parser) {
    ParDoOperator parDo = parser.parDos().get(0);
    String name = parDo.name();
    List<Operator> parts = new ArrayList<>();
    Edge text = parDo.input();
    Scan blocks = LineBlocks.scanOf(plan, text);
    ProcessFunction<?, ?> textOfElement = parser.textOfElement();
    if (blocks != null) {
      plan = replace(plan, plan.producerOf(text), List.of(blocks));
      text = blocks.output();
    } else if (textOfElement != null) {
      text = text.derive("text for " + name, ElementType.BYTES);
      FunctionCallSite site = new FunctionCallSite();
      parts.add(
          new HostStep(
              name,
              "takes each record's value",
              (context, outputs) -> site.newMapStep(context, textOfElement, outputs.get(0)),
              parDo.input(),
              text));
    }
    Edge rows = parser.rows();
    Edge fromEngine = rows.derive("from the engine", rows.type());
    Edge fromBeam = rows.derive("from Beam", rows.type());
    Edge unparsed = rows.derive("unparsed", ElementType.ofJava(StringUtf8Coder.of()));
    parts.add(
        RowTransform.of(
            new ParseText(
                name,
                parser.format(),
                text,
                /* inLineBlocks= */ blocks != null,
                fromEngine,
                unparsed),
            List.of()));
    for (ParDoOperator step : parser.parDos()) {
      ParDoOperator fallback =
          step.withName(step.name() + UNPARSED)
              .withOutputs((tag, output) -> output.id().equals(rows.id()) ? fromBeam : output);
      if (step.name().equals(name)) {
        parts.add(fallback.withFn(parser.fnForStrings()).withInput(unparsed));
      } else {
        plan = replace(plan, step, List.of());
        parts.add(fallback);
      }
    }
    parts.add(
        RowTransform.of(
            new RowOperator.UnionAll(name + UNPARSED, List.of(fromEngine, fromBeam), rows),
            List.of()));
    return replace(plan, parDo, parts);
  }

  @SuppressWarnings("ReferenceEquality") // Comparing operators would compare the user's coders.
  private static LogicalPlan replace(LogicalPlan plan, Operator old, List<Operator> others) {
    return plan.replace(Operator.class, operator -> operator == old ? others : List.of(operator));
  }
}
