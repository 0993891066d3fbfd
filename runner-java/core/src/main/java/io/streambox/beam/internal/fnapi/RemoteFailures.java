package io.streambox.beam.internal.fnapi;

import io.streambox.beam.internal.beam.JavaSerialization;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.beam.sdk.util.UserCodeException;
import org.jspecify.annotations.Nullable;

/** A harness reports a failure as text. This makes of it what the caller would get in process. */
final class RemoteFailures {
  private static final String CAUSED_BY = "\nCaused by: ";
  private static final Pattern HEADLINE =
      Pattern.compile("([\\w.$]+)(?:: (.*?))?\n\t(?:at|\\.\\.\\.) ", Pattern.DOTALL);

  private RemoteFailures() {}

  /**
   * A Java exception comes back with its class, message and causes if that class can be made here.
   * The whole report is always in the result, or suppressed by it.
   */
  static Throwable parse(String report) {
    HarnessException whole = new HarnessException(report);
    Throwable thrown = null;
    String[] chain = report.split(CAUSED_BY, -1);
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
