package io.streambox.tests.recovery;

import io.streambox.tests.support.Runs;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.values.TypeDescriptors;

/**
 * The program that {@link SignalsTest} kills. It runs {@link Queries} over numbers that take a
 * while to read, and writes each result as a line of a file. Its arguments are that file, the count
 * of numbers, and then the job's flags.
 */
public final class CrashingJob {
  private CrashingJob() {}

  public static void main(String[] args) {
    // The source gives the numbers below the gate's limit, and ends there if the gate says so.
    CountingSource.Gate gate = CountingSource.newGate("crash");
    gate.limit.set(Math.abs(Long.parseLong(args[1])));
    // A negative count makes a job that reads as many numbers, and then waits instead of ending.
    gate.ends = Long.parseLong(args[1]) > 0;
    String file = args[0];
    Pipeline pipeline = Runs.pipeline(Arrays.copyOfRange(args, 2, args.length));
    Queries.over(
            pipeline
                .apply("Read", CountingSource.read("crash"))
                .apply("Pace", MapElements.into(TypeDescriptors.longs()).via(CrashingJob::slowly)))
        .apply(
            "Write", MapElements.into(TypeDescriptors.booleans()).via(line -> append(file, line)));
    PipelineResult job = pipeline.run();
    System.out.println("started");
    System.out.println(job.waitUntilFinish());
  }

  private static long slowly(long number) {
    LockSupport.parkNanos(TimeUnit.MICROSECONDS.toNanos(500));
    return number;
  }

  /** Appends a line in one write, so that a line is whole or absent. */
  private static boolean append(String file, String line) {
    try (OutputStream out = new FileOutputStream(file, true)) {
      out.write((line + "\n").getBytes(StandardCharsets.UTF_8));
      return true;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
