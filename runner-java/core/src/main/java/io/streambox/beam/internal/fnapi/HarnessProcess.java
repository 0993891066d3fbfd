package io.streambox.beam.internal.fnapi;

import io.streambox.beam.internal.beam.PrivateFields;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.beam.runners.fnexecution.environment.RemoteEnvironment;
import org.jspecify.annotations.Nullable;

/** The process of an SDK harness in a PROCESS environment, which Beam owns. Thread-safe. */
final class HarnessProcess {
  /** How long after its connection has gone a process may take to exit. */
  private static final long MAX_EXITING_SECONDS = 2;

  /**
   * Shells and the JVM give a process that a signal ended this status, plus the signal's number.
   */
  private static final int SIGNALLED = 128;

  private static final int LAST_SIGNAL = 64;
  private static final String NATIVE_CRASH = ", which means that native code has crashed";

  /** The signals that commonly end a process, by their numbers on Linux. */
  private static final Map<Integer, String> SIGNALS =
      Map.ofEntries(
          Map.entry(1, "SIGHUP"),
          Map.entry(2, "SIGINT"),
          Map.entry(3, "SIGQUIT"),
          Map.entry(4, "SIGILL" + NATIVE_CRASH),
          Map.entry(6, "SIGABRT" + NATIVE_CRASH),
          Map.entry(7, "SIGBUS" + NATIVE_CRASH),
          Map.entry(8, "SIGFPE" + NATIVE_CRASH),
          Map.entry(9, "SIGKILL, which is what the kernel's out-of-memory killer sends"),
          Map.entry(11, "SIGSEGV" + NATIVE_CRASH),
          Map.entry(13, "SIGPIPE"),
          Map.entry(14, "SIGALRM"),
          Map.entry(15, "SIGTERM"),
          Map.entry(24, "SIGXCPU"),
          Map.entry(25, "SIGXFSZ"));

  private final Process process;

  private HarnessProcess(Process process) {
    this.process = process;
  }

  /** Finds the process in Beam's private fields, since Beam does not reveal its exit status. */
  static HarnessProcess of(RemoteEnvironment running, String workerId) {
    Object manager = PrivateFields.read(running, "processManager");
    if (PrivateFields.read(manager, "processes") instanceof Map<?, ?> processes
        && processes.get(workerId) instanceof Process process) {
      return new HarnessProcess(process);
    }
    throw new IllegalStateException("this release of Beam keeps its process in an unknown place");
  }

  boolean exitsWithin(long seconds) throws InterruptedException {
    return process.waitFor(seconds, TimeUnit.SECONDS);
  }

  /** Waits briefly for the process to exit, and says how it did. Returns null if it has not. */
  @Nullable String describeEnd() {
    try {
      if (!exitsWithin(MAX_EXITING_SECONDS)) {
        return null;
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return null;
    }
    int signal = process.exitValue() - SIGNALLED;
    return signal >= 1 && signal <= LAST_SIGNAL
        ? "it was killed by " + SIGNALS.getOrDefault(signal, "signal " + signal)
        : "it exited with status " + process.exitValue();
  }
}
