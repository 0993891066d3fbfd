package io.streambox.tests.parity;

import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** A program that must give the Flink runner's output, with how to run it and read that output. */
final class Case {
  /** Whether {@link Job#events} is bounded. */
  enum Mode {
    BATCH,
    STREAMING
  }

  /** What is known of the names of a case's files. */
  enum Sharding {
    /** The runner chooses the number of shards, which must be small and the same in every run. */
    BY_RUNNER,
    /** The program sets the number of shards, so the names must equal the Flink runner's. */
    FIXED,
    /**
     * The names depend on how often a trigger fires, or on which shards get one of a few records.
     */
    UNCERTAIN
  }

  interface Program {
    void run(Job job) throws Exception;
  }

  interface Main {
    void call(String[] args) throws Exception;
  }

  interface Reader {
    List<String> read(Job job) throws Exception;
  }

  final String name;
  final Program program;
  final Set<Mode> modes = EnumSet.of(Mode.BATCH);

  /** The modes in which the case is also killed and resumed. */
  final Set<Mode> killedIn = EnumSet.noneOf(Mode.class);

  /**
   * Whether the kills are also tried with StreamBox on 1 thread and on a Flink cluster, and not
   * only on 8 threads.
   */
  boolean killedEverywhere;

  Sharding sharding = Sharding.BY_RUNNER;
  boolean atLeastOnce;
  private Reader reader = job -> OutputFiles.records(job.output(), OutputFiles::lines);
  private UnaryOperator<List<String>> normalizer = UnaryOperator.identity();

  private Case(String name, Program program) {
    this.name = name;
    this.program = program;
  }

  /** A batch pipeline that writes text files to {@link Job#output}, unless told otherwise. */
  static Case of(String name, Consumer<Job> steps) {
    return new Case(name, job -> job.runPipeline(steps));
  }

  /** A program that builds and runs its own pipeline, given these flags and the runner's. */
  static Case ofMain(String name, Main main, Function<Job, List<String>> flags) {
    return new Case(
        name,
        job ->
            main.call(
                Stream.concat(flags.apply(job).stream(), job.flags().stream())
                    .toArray(String[]::new)));
  }

  static List<Case> all() {
    return Stream.of(FileCases.all(), JdbcCases.all(), KafkaCases.all(), ExampleCases.all())
        .flatMap(List::stream)
        .toList();
  }

  static Case named(String name) {
    return all().stream().filter(each -> each.name.equals(name)).findFirst().orElseThrow();
  }

  Case alsoStreaming() {
    modes.add(Mode.STREAMING);
    return this;
  }

  Case onlyStreaming() {
    modes.remove(Mode.BATCH);
    return alsoStreaming();
  }

  /**
   * Also runs the case on 8 threads and kills it, in these modes. The case must read its input
   * through {@link Job#read}.
   */
  Case killedIn(Mode... some) {
    killedIn.addAll(List.of(some));
    return this;
  }

  /**
   * As {@link #killedIn}, and on 1 thread and on a Flink cluster too, which takes three times as
   * long.
   */
  Case killedEverywhereIn(Mode... some) {
    killedEverywhere = true;
    return killedIn(some);
  }

  Case sharding(Sharding known) {
    sharding = known;
    return this;
  }

  /**
   * Says that the case's sink is not transactional, so it may repeat records after a kill, and only
   * then.
   */
  Case atLeastOnce() {
    atLeastOnce = true;
    return this;
  }

  Case format(OutputFiles.Format format) {
    return readBy(job -> OutputFiles.records(job.output(), format));
  }

  Case readBy(Reader other) {
    reader = other;
    return this;
  }

  /** Sets a function that removes nondeterministic details from both runners' outputs. */
  Case normalizedBy(UnaryOperator<List<String>> function) {
    normalizer = function;
    return this;
  }

  /** Returns the records that a finished job wrote, normalised and sorted. */
  List<String> outputOf(Job job) throws Exception {
    return normalizer.apply(reader.read(job)).stream().sorted().toList();
  }
}
