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
 * Decides whether and when a job that has failed starts again. Not thread-safe.
 *
 * <p>If the user gives a number of retries, this is Flink's fixed-delay strategy. Otherwise the
 * delay doubles with each failure, until an attempt has been healthy, which means that it ran for a
 * while and then took a checkpoint. A service that is unreachable (an outage) gets many minutes to
 * come back. But a bad record fails again each time that the job reaches it, so a step that keeps
 * failing from the same position in the input soon ends the job.
 */
final class RestartStrategy {
  /** The least that a delay grows to, so that doubling works even if the first delay is zero. */
  private static final long MIN_DOUBLED_DELAY_MILLIS = 100;

  private static final long MAX_DELAY_MILLIS = 30_000;

  /** The job fails once it has kept failing for this long with no healthy attempt. */
  private static final long MAX_UNHEALTHY_MILLIS = TimeUnit.MINUTES.toMillis(15);

  /**
   * How many restarts are allowed for one step's failures with the same error message, from the
   * same position in the input.
   */
  private static final int MAX_RESTARTS_FOR_A_MESSAGE = 3;

  /**
   * The same limit for all of a step's failures, whatever their messages. It is needed because a
   * message may include the time, and so never repeat.
   */
  private static final int MAX_RESTARTS_FOR_A_STEP = 6;

  /**
   * An attempt that has run for this long counts as healthy, even if no checkpoint was due in that
   * time.
   */
  private static final long LONG_RUN_MILLIS = TimeUnit.MINUTES.toMillis(5);

  private static final List<Class<? extends Exception>> OUTAGES =
      List.of(
          SocketException.class,
          UnknownHostException.class,
          SQLTransientException.class,
          SQLRecoverableException.class);

  /**
   * Recognises an outage by its text. Many clients have a TimeoutException class of their own, and
   * Python's and Go's errors arrive only as text.
   */
  private static final Pattern OUTAGE_IN_WORDS =
      Pattern.compile(
          "Timeout(Exception|Error)|Connection\\w*Error|gaierror|connection re(fused|set)|i/o timeout");

  /**
   * How an attempt ended.
   *
   * @param wasHealthy whether the attempt ran for a while, and then took a checkpoint
   * @param position where in the input the next attempt would begin, for comparing with other
   *     failures; null at the start of the input
   * @param atMillis the time of the failure, on any monotonic clock
   */
  record Failure(Throwable cause, boolean wasHealthy, @Nullable Object position, long atMillis) {}

  private final Recovery flags;
  private long restarts;
  private long restartedAtMillis;

  // These two are reset after each healthy attempt.
  private long nextDelayMillis;
  private long unhealthySinceMillis;

  /**
   * How often steps have failed from {@link #position}. The key {@code [step]} counts all of a
   * step's failures, and {@code [step, message]} counts those with one error message.
   */
  private final Map<List<String>, Integer> repeats = new HashMap<>();

  private @Nullable Object position;

  RestartStrategy(Recovery flags) {
    this.flags = flags;
  }

  /** Returns how long to wait before the next attempt, or empty if the job should fail. */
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
    if (failure.atMillis() - unhealthySinceMillis > MAX_UNHEALTHY_MILLIS
        || (causes.stream().noneMatch(RestartStrategy::isOutage) && keepsRepeating(failure))) {
      return OptionalLong.empty();
    }
    restartedAtMillis = failure.atMillis() + nextDelayMillis;
    long delay = nextDelayMillis;
    long doubled = Math.max(2 * delay, MIN_DOUBLED_DELAY_MILLIS);
    nextDelayMillis = Math.max(delay, Math.min(doubled, MAX_DELAY_MILLIS));
    return OptionalLong.of(delay);
  }

  private static boolean isOutage(Throwable cause) {
    // Only the last line is searched, since the earlier lines of an SDK harness's traceback quote
    // the user's code.
    String lastLine =
        cause.toString().lines().reduce("", (earlier, line) -> line.isBlank() ? earlier : line);
    return OUTAGE_IN_WORDS.matcher(lastLine).find()
        || (cause instanceof EngineException engine && engine.isWorkerAway())
        || OUTAGES.stream().anyMatch(kind -> kind.isInstance(cause));
  }

  /** Counts the failure, and returns whether its step has now exceeded a limit on restarts. */
  private boolean keepsRepeating(Failure failure) {
    if (failure.wasHealthy() || !Objects.equals(position, failure.position())) {
      repeats.clear();
      position = failure.position();
    }
    String step = failure.cause() instanceof StepFailure inStep ? inStep.step() : "";
    String message = Throwables.getRootCause(failure.cause()).toString();
    int stepFailures = repeats.merge(List.of(step), 1, Integer::sum);
    int messageFailures = repeats.merge(List.of(step, message), 1, Integer::sum);
    return stepFailures > MAX_RESTARTS_FOR_A_STEP || messageFailures > MAX_RESTARTS_FOR_A_MESSAGE;
  }
}
