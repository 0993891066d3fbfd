package io.streambox.benchmarks.driver;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.streambox.benchmarks.workloads.Workload;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One experiment's figures, which it prints as Markdown and stores as JSON. */
final class Table {
  /** A figure, and the bound that it should keep. */
  record Target(String measure, double value, String bound, Verdict verdict) {}

  /** The columns to chart. Each row becomes a group of bars, or a curve if {@code isCurves}. */
  record Chart(String unit, List<String> columns, boolean isCurves) {}

  private final String name;
  private final String title;
  private final List<String> columns;
  private final List<List<Object>> rows = new ArrayList<>();
  private final List<Target> targets = new ArrayList<>();
  private @Nullable Chart chart;

  Table(String name, String title, List<String> columns) {
    this.name = name;
    this.title = title;
    this.columns = columns;
  }

  /**
   * Returns a table that has extra columns for the processor time and memory of StreamBox and
   * Flink. Its rows are added by {@link #addWithCosts}.
   */
  static Table withCosts(String name, String title, String... columns) {
    return new Table(
        name, title, Stream.concat(Stream.of(columns), Costs.COLUMNS.stream()).toList());
  }

  /** Returns a table with a row for each workload, and a rate under each heading. */
  static Table ofRates(
      String name,
      String title,
      List<String> headings,
      Map<Workload<?, ?>, List<Series>> measured) {
    Table table =
        new Table(
            name,
            title + ", in M records/s",
            Stream.concat(Stream.of("workload"), headings.stream()).toList());
    table.chart("M records/s", headings);
    measured.forEach(
        (workload, series) ->
            table.add(
                Stream.concat(Stream.of(workload.name()), series.stream().map(Series::rate))
                    .toArray()));
    return table;
  }

  /**
   * Adds a row. Each cell is text, a number or a {@link Spread}, which is a median and its range.
   */
  void add(Object... cells) {
    if (cells.length != columns.size()) {
      throw new IllegalArgumentException(Arrays.toString(cells) + " does not fit " + columns);
    }
    rows.add(List.of(cells));
  }

  void addWithCosts(Series ours, Series flink, Object... cells) {
    add(Stream.concat(Stream.of(cells), Costs.of(ours, flink).stream()).toArray());
  }

  void chart(String unit, List<String> charted) {
    chart = new Chart(unit, charted, false);
  }

  void chartAsCurves(String unit, List<String> charted) {
    chart = new Chart(unit, charted, true);
  }

  void addTargetAtLeast(String measure, double value, double min) {
    targets.add(
        new Target(measure, value, "at least " + Spread.brief(min), Verdict.of(value >= min)));
  }

  void addTargetAtMost(String measure, double value, double max) {
    targets.add(
        new Target(measure, value, "at most " + Spread.brief(max), Verdict.of(value <= max)));
  }

  /**
   * Prints the table and stores it in the folder. A table with no rows is skipped, since none of
   * its workloads was asked for.
   */
  void publish(Settings settings, Path folder) {
    if (rows.isEmpty()) {
      return;
    }
    System.out.printf("%n%s; median (min-max) of %d runs%n%s", title, settings.rounds(), this);
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("title", title);
    json.put("machine", Machine.describe(settings.cores()));
    json.put("rounds", settings.rounds());
    json.put("columns", columns);
    json.put("rows", rows);
    json.put("targets", targets);
    json.put("chart", chart);
    try {
      new ObjectMapper()
          .writerWithDefaultPrettyPrinter()
          .writeValue(Files.createDirectories(folder).resolve(name + ".json").toFile(), json);
    } catch (IOException e) {
      throw new JobFailedException("could not write the figures to " + folder, e);
    }
  }

  @Override
  public String toString() {
    List<List<String>> lines =
        new ArrayList<>(List.of(columns, Collections.nCopies(columns.size(), "---")));
    rows.forEach(row -> lines.add(row.stream().map(Table::text).toList()));
    StringBuilder text = new StringBuilder();
    for (List<String> line : lines) {
      for (int i = 0; i < line.size(); i++) {
        text.append("| ")
            .append(line.get(i))
            .append(" ".repeat(1 + width(lines, i) - line.get(i).length()));
      }
      text.append("|\n");
    }
    for (Target target : targets) {
      text.append(
          "%s: %s, target %s  %s\n"
              .formatted(target.measure, Spread.brief(target.value), target.bound, target.verdict));
    }
    return text.toString();
  }

  private static int width(List<List<String>> lines, int column) {
    return lines.stream().mapToInt(line -> line.get(column).length()).max().orElseThrow();
  }

  private static String text(Object cell) {
    return cell instanceof Double number ? Spread.brief(number) : cell.toString();
  }
}
