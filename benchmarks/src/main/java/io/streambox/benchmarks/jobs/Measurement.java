package io.streambox.benchmarks.jobs;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.Probe;
import io.streambox.benchmarks.check.ThisProcess;
import io.streambox.benchmarks.check.WarmUp;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One run of a workload. The job's JVM prints its text form, which {@code scripts/bench} parses.
 *
 * @param records all of the input, including the {@code warmUpRecords} that the rate leaves out
 * @param seconds from the end of the warm-up, or else the first record read, to the last result
 * @param busyCores the mean number of cores that the process kept busy
 * @param digest the count and checksum of the results
 * @param delays how long each window's last result came after its closing watermark
 */
public record Measurement(
    long records,
    long warmUpRecords,
    double seconds,
    double busyCores,
    long peakResidentBytes,
    Digest digest,
    Delays delays) {
  private static final String FORMAT =
      "records=%d warmUpRecords=%d seconds=%.6f busyCores=%.2f peakResidentBytes=%d results=%d"
          + " checksum=%016x windows=%d p50=%.3f p99=%.3f";
  private static final Pattern PATTERN = Pattern.compile(FORMAT.replaceAll("%\\S+", "(\\\\S+)"));

  /**
   * Describes a run that was watched from outside its process, so only its time and output are
   * known.
   */
  public Measurement(long records, double seconds, Digest digest) {
    this(records, 0, seconds, Double.NaN, 0, digest, Delays.NONE);
  }

  /** Describes a whole process, from its start to its exit. */
  public static Measurement ofProcess(long records, double seconds, double cpuSeconds) {
    return new Measurement(records, 0, seconds, cpuSeconds / seconds, 0, Digest.EMPTY, Delays.NONE);
  }

  /** Describes a run in this process, which has just ended. */
  public static Measurement of(long records, int streamCount, Probe probe) {
    WarmUp.Extent warmUp = probe.warmUp();
    return new Measurement(
        records,
        warmUp.recordsOfEachStream() * streamCount,
        probe.firstRecordToLastResult().minus(warmUp.duration()).toNanos() / 1e9,
        probe.busyCores(),
        ThisProcess.peakResidentBytes(),
        probe.digest(),
        Delays.of(probe.takeOutputDelays()));
  }

  /** Finds a measurement among whatever else a job printed. */
  public static Measurement parse(String output) {
    Matcher fields = PATTERN.matcher(output);
    if (!fields.find()) {
      throw new IllegalArgumentException("the job printed no measurement:\n" + output);
    }
    return new Measurement(
        Long.parseLong(fields.group(1)),
        Long.parseLong(fields.group(2)),
        Double.parseDouble(fields.group(3)),
        Double.parseDouble(fields.group(4)),
        Long.parseLong(fields.group(5)),
        new Digest(Long.parseLong(fields.group(6)), Long.parseUnsignedLong(fields.group(7), 16)),
        new Delays(
            Integer.parseInt(fields.group(8)),
            Double.parseDouble(fields.group(9)),
            Double.parseDouble(fields.group(10))));
  }

  public long timedRecords() {
    return records - warmUpRecords;
  }

  public double recordsPerSecond() {
    return timedRecords() / seconds;
  }

  public double cpuSeconds() {
    return busyCores * seconds;
  }

  public double peakMebibytes() {
    return peakResidentBytes / 0x1p20;
  }

  @Override
  public String toString() {
    return String.format(
        Locale.ROOT,
        FORMAT,
        records,
        warmUpRecords,
        seconds,
        busyCores,
        peakResidentBytes,
        digest.results(),
        digest.checksum(),
        delays.windows(),
        delays.medianMillis(),
        delays.p99Millis());
  }
}
