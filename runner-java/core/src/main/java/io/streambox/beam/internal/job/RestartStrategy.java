package io.streambox.beam.internal.job;

import com.google.common.base.Throwables;
import io.streambox.beam.internal.engine.EngineException;
import io.streambox.beam.internal.options.Recovery;
import io.streambox.beam.internal.step.StepFailure;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.sql.SQLRecoverableException;
import java.sql.SQLTransientException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether and when a job that has failed starts again. For one thread.
 *
 * <p>A number of retries is Flink's fixed-delay strategy. Without one, the delay doubles with each
 * failure until an attempt has been healthy. Something that is away gets many minutes to come back.
 * But a bad record fails again each time that the job gets to it, so a step that keeps failing from
 * the same position in the input soon ends the job.
 */
final class RestartStrategy {
  private static final long SHORTEST_SECOND_DELAY_MILLIS = 100;
  private static final long LONGEST_DELAY_MILLIS = 30_000;
  private static final long LONGEST_UNHEALTHY_MILLIS = TimeUnit.MINUTES.toMillis(15);
  private static final int MAX_RESTARTS_FOR_A_MESSAGE = 3;

  /** A message may have the time in it, and so never be the same. */
  private static final int MAX_RESTARTS_FOR_A_STEP = 6;

  /**
   * An attempt that has run for this long was not in an outage, although it had no checkpoint due.
   */
  private static final long LONG_RUN_MILLIS = TimeUnit.MINUTES.toMillis(5);

  private static final List<Class<? extends Exception>> OUTAGES =
      List.of(
          SocketException.class,
          UnknownHostException.class,
          SQLTransientException.class,
          SQLRecoverableException.class);

  /**
   * Many clients have a TimeoutException of their own, and Python's and Go's errors are only text.
   */
  private static final Pattern OUTAGE_IN_WORDS =
      Pattern.compile(
          "Timeout(Exception|Error)|Connection\\w*Error|gaierror|connection re(fused|set)|i/o timeout");

  /**
   * How an attempt ended.
   *
   * @param wasHealthy whether it had run for a while, and then taken a checkpoint
   * @param position equal for two attempts if the next would read the same input; null at the start
   * @param atMillis on any steady clock
   */
  record Failure(Throwable cause, boolean wasHealthy, @Nullable Object position, long atMillis) {}

  private final Recovery flags;
  private long restarts;
  private long restartedAtMillis;

  // Since the last healthy attempt.
  private long nextDelayMillis;
  private long unhealthySinceMillis;

  /** How often each step has failed, and with each message, from this position. */
  private final Map<List<String>, Integer> repeats = new HashMap<>();

  private @Nullable Object position;

  RestartStrategy(Recovery flags) {
    this.flags = flags;
  }

  /** How long to wait before the next attempt. Empty if there is to be none. */
  OptionalLong delayMillisAfter(Failure failure) {
    List<Throwable> causes = Throwables.getCausalChain(failure.cause());
    Long retries = flags.retries();
    if (causes.stream().anyMatch(Error.class::isInstance)) {
      return OptionalLong.empty();
    } else if (retries != null) {
      return restarts++ < retries
          ? OptionalLong.of(flags.retryDelayMillis())
          : OptionalLong.empty();
    }
    if (restarts++ == 0
        || failure.wasHealthy()
        || failure.atMillis() - restartedAtMillis > LONG_RUN_MILLIS) {
      nextDelayMillis = flags.retryDelayMillis();
      unhealthySinceMillis = failure.atMillis();
    }
    if (failure.atMillis() - unhealthySinceMillis > LONGEST_UNHEALTHY_MILLIS
        || (causes.stream().noneMatch(RestartStrategy::isOutage) && keepsRepeating(failure))) {
      return OptionalLong.empty();
    }
    restartedAtMillis = failure.atMillis() + nextDelayMillis;
    long delay = nextDelayMillis;
    long doubled = Math.max(2 * delay, SHORTEST_SECOND_DELAY_MILLIS);
    nextDelayMillis = Math.max(delay, Math.min(doubled, LONGEST_DELAY_MILLIS));
    return OptionalLong.of(delay);
  }

  private static boolean isOutage(Throwable cause) {
    // The earlier lines of a harness's report quote the user's code.
    String lastLine =
        cause.toString().lines().reduce("", (earlier, line) -> line.isBlank() ? earlier : line);
    return OUTAGE_IN_WORDS.matcher(lastLine).find()
        || (cause instanceof EngineException engine && engine.isWorkerAway())
        || OUTAGES.stream().anyMatch(kind -> kind.isInstance(cause));
  }

  private boolean keepsRepeating(Failure failure) {
    if (failure.wasHealthy() || !Objects.equals(position, failure.position())) {
      repeats.clear();
      position = failure.position();
    }
    String step = failure.cause() instanceof StepFailure inStep ? inStep.step() : "";
    String message = Throwables.getRootCause(failure.cause()).toString();
    int ofStep = repeats.merge(List.of(step), 1, Integer::sum);
    int ofMessage = repeats.merge(List.of(step, message), 1, Integer::sum);
    return ofStep > MAX_RESTARTS_FOR_A_STEP || ofMessage > MAX_RESTARTS_FOR_A_MESSAGE;
  }
}
