package io.streambox.tests.conformance;

import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.beam.sdk.testing.TestPipeline;
import org.junit.runner.Description;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunNotifier;

/**
 * Beam's tests that fail for a reason outside any runner. They are still run, and each must fail in
 * the way that is described here.
 */
final class KnownFailures extends RunNotifier {
  /** One of the {@code symptoms} is a part of the failure's stack trace. */
  private record Known(String test, boolean onlyInHarness, List<String> symptoms) {
    Known(String test, boolean onlyInHarness, String... symptoms) {
      this(test, onlyInHarness, List.of(symptoms));
    }
  }

  private static final List<Known> KNOWN =
      List.of(
          // It expects outputWithTimestamp() to throw inside the DoFn. For a DoFn that has a timer,
          // Java's harness makes no such check: see WindowObservingProcessBundleContext in
          // FnApiDoFnRunner, and https://github.com/apache/beam/issues/29637. Two of its
          // branches fail for that reason, and either may be the first.
          new Known(
              "ParDoTest$TimestampTests.testProcessElementSkew",
              /* onlyInHarness= */ true,
              "not matched: \"output\"",
              "a timestamp is out of range"),
          // Its own comment says that it is only for the DirectRunner, whose calls it spies on.
          new Known(
              "ReadTest.testWatermarkAdvanceOnClaimFail",
              /* onlyInHarness= */ false,
              "<0> was less than <1000>"),
          // It expects a file for each of its three records, although they fit one batch. That
          // holds only if each record is given a shard of its own, which Beam leaves to the runner.
          new Known(
              "TextIOWriteTest.testWriteUnboundedWithCustomBatchParameters",
              /* onlyInHarness= */ false,
              "expected:<3> but was:<1>"),
          // The method's signature has changed since the tests were published.
          new Known(
              "GenerateSequenceSchemaTransformProviderTest.testGenerateSequence",
              /* onlyInHarness= */ false,
              "NoSuchMethodError"));

  private final RunNotifier report;
  private final boolean inHarness =
      System.getProperty(TestPipeline.PROPERTY_BEAM_TEST_PIPELINE_OPTIONS)
          .contains("--streamboxStages=fnapi");
  private final Set<Description> failed = ConcurrentHashMap.newKeySet();

  private KnownFailures(RunNotifier report) {
    this.report = report;
  }

  static RunNotifier expecting(RunNotifier report) {
    return new KnownFailures(report);
  }

  /**
   * Matches the one test that is not run, since its job would go on after its timeout. It reads
   * 2^31 records for a limited time, but BoundedReadFromUnboundedSource looks at the clock only
   * when its source has none ready. It times out on the DirectRunner too.
   */
  static boolean neverEnds(Description test) {
    return nameOf(test).endsWith(".BoundedReadFromUnboundedSourceTest.testTimeBound");
  }

  private static String nameOf(Description test) {
    return test.getClassName() + "." + test.getMethodName();
  }

  private Optional<Known> find(Description test) {
    String name = nameOf(test);
    return KNOWN.stream()
        .filter(known -> name.endsWith("." + known.test()) && (inHarness || !known.onlyInHarness()))
        .findFirst();
  }

  @Override
  public void fireTestFailure(Failure failure) {
    failed.add(failure.getDescription());
    if (find(failure.getDescription())
        .filter(known -> known.symptoms().stream().anyMatch(failure.getTrace()::contains))
        .isPresent()) {
      report.fireTestAssumptionFailed(failure);
    } else {
      report.fireTestFailure(failure);
    }
  }

  @Override
  public void fireTestFinished(Description test) {
    if (find(test).isPresent() && !failed.contains(test)) {
      report.fireTestFailure(
          new Failure(test, new AssertionError("Listed as a known failure, but it passed")));
    }
    report.fireTestFinished(test);
  }

  @Override
  public void fireTestStarted(Description test) {
    report.fireTestStarted(test);
  }

  @Override
  public void fireTestAssumptionFailed(Failure failure) {
    report.fireTestAssumptionFailed(failure);
  }

  @Override
  public void fireTestIgnored(Description test) {
    report.fireTestIgnored(test);
  }
}
