package io.streambox.benchmarks.jobs;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.Probe;
import io.streambox.benchmarks.check.ThisProcess;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One run of a workload. The job's JVM prints its text form, which {@code scripts/bench} parses.
 *
 * @param seconds from the first record read to the last result
 * @param busyCores the mean number of cores that the process kept busy
 * @param digest the count and checksum of the results
 * @param delays how long each window's last result came after its closing watermark
 */
public record Measurement(
    long records,
    double seconds,
    double busyCores,
    long peakResidentBytes,
    Digest digest,
    Delays delays) {
  private static final String FORMAT =
      "records=%d seconds=%.6f busyCores=%.2f peakResidentBytes=%d results=%d checksum=%016x"
          + " windows=%d p50=%.3f p99=%.3f";
  private static final Pattern PATTERN = Pattern.compile(FORMAT.replaceAll("%\\S+", "(\\\\S+)"));

  /**
   * Describes a run that was watched from outside its process, so only its time and output are
   * known.
   */
  public Measurement(long records, double seconds, Digest digest) {
    this(records, seconds, Double.NaN, 0, digest, Delays.NONE);
  }

  /** Describes a run in this process, which has just ended. */
  public static Measurement of(long records, Probe probe) {
    return new Measurement(
        records,
        probe.firstRecordToLastResult().toNanos() / 1e9,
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
        Double.parseDouble(fields.group(2)),
        Double.parseDouble(fields.group(3)),
        Long.parseLong(fields.group(4)),
        new Digest(Long.parseLong(fields.group(5)), Long.parseUnsignedLong(fields.group(6), 16)),
        new Delays(
            Integer.parseInt(fields.group(7)),
            Double.parseDouble(fields.group(8)),
            Double.parseDouble(fields.group(9))));
  }

  public double recordsPerSecond() {
    return records / seconds;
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
