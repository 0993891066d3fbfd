package io.streambox.beam.internal.job;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.streambox.beam.internal.engine.EngineException;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.step.StepFailure;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.net.http.HttpTimeoutException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.stream.Stream;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.junit.Test;

public class RestartStrategyTest {
  private RestartStrategy strategy = strategyWith();
  private long nowMillis;

  private static RestartStrategy strategyWith(String... flags) {
    String[] all =
        Stream.concat(Stream.of("--streamboxCheckpointDir=unused"), Stream.of(flags))
            .toArray(String[]::new);
    return new RestartStrategy(
        JobSettings.from(PipelineOptionsFactory.fromArgs(all).create()).recovery());
  }

  private static Throwable inStep(Throwable cause) {
    return new StepFailure("Parse", cause);
  }

  private static Throwable badRecord(String message) {
    return inStep(new NumberFormatException(message));
  }

  /**
   * Returns the restart delays in milliseconds, up to the failure that ends the job or the fiftieth
   * failure. Each attempt fails as soon as it starts. The arguments are functions of the number of
   * the failure. They give its cause, whether its attempt had run for a while and taken a
   * checkpoint, and the position in the input from which the job would restart.
   */
  private List<Long> delays(
      IntFunction<Throwable> cause, IntPredicate wasHealthy, IntFunction<Object> position) {
    List<Long> delays = new ArrayList<>();
    for (int i = 0; i < 50; i++) {
      OptionalLong delay =
          strategy.delayMillisAfter(
              new RestartStrategy.Failure(
                  cause.apply(i), wasHealthy.test(i), position.apply(i), nowMillis));
      if (delay.isEmpty()) {
        break;
      }
      delays.add(delay.getAsLong());
      nowMillis += delay.getAsLong();
    }
    return delays;
  }

  private List<Long> delaysWithNoProgress(IntFunction<Throwable> cause) {
    return delays(cause, i -> false, i -> null);
  }

  @Test
  public void aFaultThatRepeatsAtOnePlaceSoonEndsTheJob() {
    assertEquals(List.of(1000L, 2000L, 4000L), delaysWithNoProgress(i -> badRecord("x")));
  }

  @Test
  public void aRepeatingFaultWhoseMessageChangesEndsTheJobAfterSixRestarts() {
    assertEquals(6, delaysWithNoProgress(i -> badRecord("at " + i)).size());
  }

  @Test
  public void aJavaErrorEndsTheJobAtOnce() {
    assertEquals(List.of(), delaysWithNoProgress(i -> inStep(new OutOfMemoryError())));
    strategy = strategyWith("--numberOfExecutionRetries=5");
    assertEquals(List.of(), delaysWithNoProgress(i -> inStep(new OutOfMemoryError())));
  }

  @Test
  public void anUnreachableServiceGetsAQuarterOfAnHourToComeBack() {
    for (Throwable outage :
        List.of(
            inStep(new UncheckedIOException(new ConnectException())),
            EngineException.workerAway("away", new IOException()),
            inStep(new HttpTimeoutException("slow")),
            inStep(
                new RuntimeException(
                    "Traceback:\n  send()\nConnectionRefusedError: [Errno 111]\n")))) {
      strategy = strategyWith();
      nowMillis = 0;
      assertEquals(
          List.of(1000L, 2000L, 4000L, 8000L, 16_000L, 30_000L, 30_000L),
          delaysWithNoProgress(i -> outage).subList(0, 7));
      assertEquals(15, TimeUnit.MILLISECONDS.toMinutes(nowMillis));
    }
  }

  @Test
  public void failuresAreForgottenAfterAHealthyAttempt() {
    // Every third attempt is healthy, so the job survives all 50 failures and its delay starts
    // over.
    List<Long> delays = delays(i -> badRecord("x"), i -> i % 3 == 0, i -> null);
    assertEquals(50, delays.size());
    assertEquals(List.of(1000L, 2000L, 4000L, 1000L), delays.subList(0, 4));
  }

  @Test
  public void aFaultAtANewInputPositionDoesNotCountAsARepeat() {
    // Only the limit of a quarter of an hour ends the job, and most delays are of 30 s.
    assertTrue(delays(i -> badRecord("x"), i -> false, i -> i).size() > 30);
  }

  @Test
  public void aNumberOfRetriesIsForTheWholeJobAtAFixedDelay() {
    strategy = strategyWith("--numberOfExecutionRetries=5", "--executionRetryDelay=7");
    assertEquals(Collections.nCopies(5, 7L), delays(i -> badRecord("x"), i -> true, i -> i));
  }

  @Test
  public void outagesThatAreFarApartNeedNoCheckpointBetweenThem() {
    IntFunction<Throwable> hourly =
        i -> {
          nowMillis += TimeUnit.HOURS.toMillis(1);
          return inStep(new ConnectException());
        };
    assertEquals(Collections.nCopies(50, 1000L), delaysWithNoProgress(hourly));
  }
}
