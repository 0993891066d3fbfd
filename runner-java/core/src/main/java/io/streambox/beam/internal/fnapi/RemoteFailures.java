package io.streambox.beam.internal.fnapi;

import io.streambox.beam.internal.beam.JavaSerialization;
import java.util.Comparator;
import java.util.Optional;
import java.util.function.ToIntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.beam.sdk.util.UserCodeException;
import org.jspecify.annotations.Nullable;

/**
 * Turns the text in which a harness reports a failure into the exception that the caller would have
 * got from code in its own process.
 */
final class RemoteFailures {
  private static final String CAUSED_BY = "\nCaused by: ";

  /** Matches the start of a Java stack trace, and captures the exception's class and message. */
  private static final Pattern HEADLINE =
      Pattern.compile("([\\w.$]+)(?:: (.*?))?\n\t(?:at|\\.\\.\\.) ", Pattern.DOTALL);

  private RemoteFailures() {}

  /**
   * Recreates a Java exception with its class, message and causes, if the class can be instantiated
   * here. The whole report is always kept, as the result's message or in an exception that the
   * result suppresses.
   */
  static Throwable parse(String report) {
    HarnessException whole = new HarnessException(report);
    Throwable thrown = null;
    String[] chain = report.split(CAUSED_BY, -1);
    // The chain is rebuilt from the root cause outwards, up to Beam's wrapper for failures of user
    // code.
    for (int i = chain.length - 1;
        i >= 0 && !chain[i].startsWith(UserCodeException.class.getName());
        i--) {
      Matcher headline = HEADLINE.matcher(chain[i]);
      thrown = headline.lookingAt() ? recreate(headline.group(1), headline.group(2), thrown) : null;
    }
    if (thrown == null) {
      return whole;
    }
    thrown.addSuppressed(whole);
    return thrown;
  }

  /**
   * Returns the step that a Python harness has named in its report, in the words "[while running
   * 'step']". If there are several, the last is that of the outermost exception.
   */
  static Optional<String> namedStep(String report, Stream<String> steps) {
    ToIntFunction<String> position = step -> report.lastIndexOf("[while running '" + step + "']");
    return steps
        .filter(step -> position.applyAsInt(step) >= 0)
        .max(Comparator.comparingInt(position));
  }

  private static @Nullable Throwable recreate(
      String className, @Nullable String message, @Nullable Throwable cause) {
    try {
      Class<? extends Throwable> type =
          Class.forName(className, false, JavaSerialization.userClassLoader())
              .asSubclass(Throwable.class);
      if (type == AssertionError.class) {
        return new AssertionError(message, cause);
      }
      Throwable thrown = type.getConstructor(String.class).newInstance(message);
      return cause == null ? thrown : thrown.initCause(cause);
    } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
      return null;
    }
  }
}
