package io.streambox.benchmarks.driver;

import io.streambox.benchmarks.check.WrongOutputException;
import io.streambox.benchmarks.jobs.MarketDataJob;
import io.streambox.benchmarks.jobs.Report;
import io.streambox.benchmarks.jobs.RowTransformsJob;
import io.streambox.benchmarks.jobs.RowYsbJob;
import java.util.ArrayList;
import java.util.List;

/**
 * Pipelines whose rows come from another process and stay in the engine. One is the Yahoo Streaming
 * Benchmark (YSB), which is compared with the fused loop: the same query as one hand-written loop
 * in C++. Each program prints its figures by name, and a {@link Report} gives one back as text
 * ({@code word}) or as a number.
 */
final class IngressSuite implements Suite {
  private static final long YSB_RECORDS = 1_000_000_000;
  private static final long FLINK_RECORDS = 1_000_000;

  /** The target for StreamBox's rate on each core, as a share of the fused loop's. */
  private static final double MIN_SHARE_OF_LOOP = 0.5;

  private static final int MARKET_SECONDS = 6;
  private static final List<Long> MARKET_RATES = List.of(200_000L, 2_000_000L);
  private static final String SHARED_MEMORY = "shm://bench-" + ProcessHandle.current().pid();

  @Override
  public void run(Settings settings, Launcher launcher) {
    reportYsb(settings, launcher);
    reportMarketData(launcher);
    checkOnFlink(launcher);
  }

  private static Report fused(Launcher launcher, long records) {
    return Report.of(List.of(launcher.loadProgram().toString(), "fused", Long.toString(records)));
  }

  /**
   * Runs a job on records from the load generator, at {@code rate} a second, or 0 for no limit. The
   * job has one thread, and leaves a core for its sender.
   */
  private static Report runWithSender(
      Launcher launcher, Runner runner, Class<?> job, String address, long records, long rate) {
    List<String> flags =
        List.of(
            "--loadProgram=" + launcher.loadProgram(),
            "--address=" + address,
            "--records=" + records,
            "--rate=" + rate);
    return new Report(launcher.withThreads(1).run(runner, List.of(), job, flags).output());
  }

  /** Runs YSB as a job, and throws unless its checksum is that of the fused loop. */
  private static Report ysb(
      Launcher launcher, Runner runner, Report fused, long records, long rate) {
    Report job = runWithSender(launcher, runner, RowYsbJob.class, SHARED_MEMORY, records, rate);
    if (!job.word("checksum").equals(fused.word("checksum"))) {
      throw new WrongOutputException("YSB on " + runner + " differs from the fused loop");
    }
    return job;
  }

  private static void reportYsb(Settings settings, Launcher launcher) {
    List<Report> loops = new ArrayList<>();
    List<Report> jobs = new ArrayList<>();
    for (int round = 0; round < settings.rounds(); round++) {
      loops.add(fused(launcher, YSB_RECORDS));
      jobs.add(ysb(launcher, Runner.STREAMBOX, loops.get(round), YSB_RECORDS, /* rate= */ 0));
    }
    Spread loop = Spread.of(loops, run -> YSB_RECORDS / 1e6 / run.number("seconds"));
    Spread wall = Spread.of(jobs, run -> YSB_RECORDS / 1e6 / run.number("seconds"));
    Spread perCore = Spread.of(jobs, run -> YSB_RECORDS / 1e6 / run.number("cpu"));
    double share = perCore.median() / loop.median();
    long halfRateInMillions = Math.round(wall.median() / 2);
    Report paced =
        ysb(launcher, Runner.STREAMBOX, loops.get(0), YSB_RECORDS, halfRateInMillions * 1_000_000);
    System.out.printf(
        """

        YSB over shared memory, %,d rows, output correct; M records/s: median (min-max) of %d runs
        The fused C++ loop                 %s
        StreamBox, by the clock            %s
        StreamBox, for each core's time    %s: %.2f of the loop, target %.2f  %s
        Output delay in ms at full rate: p50 %.2f, p99 %.2f; at %d M records/s: p50 %.2f, p99 %.2f
        """,
        YSB_RECORDS,
        settings.rounds(),
        loop,
        wall,
        perCore,
        share,
        MIN_SHARE_OF_LOOP,
        Verdict.of(share >= MIN_SHARE_OF_LOOP),
        Spread.of(jobs, run -> 1e3 * run.number("p50")).median(),
        Spread.of(jobs, run -> 1e3 * run.number("p99")).median(),
        halfRateInMillions,
        1e3 * paced.number("p50"),
        1e3 * paced.number("p99"));
  }

  /** Prints the delay of price quotes from several senders, for each transport and rate. */
  private static void reportMarketData(Launcher launcher) {
    System.out.printf(
        "%nMarket data: %d feeds, %d decision engines and a collector in Java%n%-10s %10s %12s %12s%n",
        MarketDataJob.FEEDS, MarketDataJob.ENGINES, "transport", "quotes/s", "p50, us", "p99, us");
    for (String address : List.of(SHARED_MEMORY, "tcp://127.0.0.1:" + Machine.freePort())) {
      for (long rate : MARKET_RATES) {
        Report job =
            runWithSender(
                launcher,
                Runner.STREAMBOX,
                MarketDataJob.class,
                address,
                rate * MARKET_SECONDS,
                rate);
        System.out.printf(
            "%-10s %,10d %,12.0f %,12.0f%n",
            address.substring(0, address.indexOf(':')),
            rate,
            1e6 * job.number("p50"),
            1e6 * job.number("p99"));
      }
    }
  }

  private static void checkOnFlink(Launcher launcher) {
    ysb(launcher, Runner.FLINK, fused(launcher, FLINK_RECORDS), FLINK_RECORDS, /* rate= */ 0);
    List<List<String>> ours = hashes(launcher, Runner.STREAMBOX);
    List<List<String>> theirs = hashes(launcher, Runner.FLINK);
    if (ours.isEmpty() || !ours.equals(theirs)) {
      throw new WrongOutputException(
          "the row transforms gave " + ours + ", but on Flink " + theirs);
    }
    System.out.printf("%nYSB, TemporalJoin, LastN and Summarize give the same results on Flink%n");
  }

  /** Returns the name of each of StreamBox's row transforms, with a hash of its results. */
  private static List<List<String>> hashes(Launcher launcher, Runner runner) {
    return new Report(launcher.run(runner, List.of(), RowTransformsJob.class, List.of()).output())
        .all("hash");
  }
}
