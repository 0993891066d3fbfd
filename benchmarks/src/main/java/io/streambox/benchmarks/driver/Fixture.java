package io.streambox.benchmarks.driver;

import java.nio.file.Path;
import java.util.List;

/**
 * What an end-to-end job runs against: its input, any servers, and the output that it should give.
 * Closing it stops the servers. Not thread-safe.
 *
 * <p>Fixtures and their jobs are in the module {@code benchmarks/connectors}, so that no other
 * benchmark needs their libraries. The driver finds them with a {@link java.util.ServiceLoader}.
 */
public interface Fixture extends AutoCloseable {
  /** Returns the name that {@code --workloads} uses. */
  String name();

  /**
   * Starts the servers and writes the input, in an empty {@code folder} that the caller removes.
   * {@code checkout} is the project's top folder. The fixture must be closed even if this throws.
   */
  void setUp(Path checkout, Path folder, int records) throws Exception;

  /** Returns the class whose {@code main} runs the pipeline to its end. */
  Class<?> job();

  /** Returns the flags that tell the job where its input and output are. */
  List<String> flags();

  /**
   * Checks the output, and removes it for the next run. Throws {@link
   * io.streambox.benchmarks.check.WrongOutputException} if it is wrong, in which {@code what} names
   * the run.
   */
  void checkAndClearOutput(String what) throws Exception;

  @Override
  default void close() {}
}
