package io.streambox.beam.internal.engine;

import java.util.Iterator;
import java.util.NoSuchElementException;
import org.jspecify.annotations.Nullable;

/**
 * A sequence of values that the engine gives a page (a batch of encoded values) at a time. It can
 * be read any number of times, until the task completes.
 */
public record Pages(Engine engine, Task task, Page first) implements Iterable<Page> {
  /** Returns the page that follows {@code page}, which must not be the last. */
  public Page after(Page page) {
    try {
      return engine.nextPage(task, page);
    } catch (EngineException e) {
      throw new IllegalStateException(
          "A large group or state value can be read only until its bundle finishes", e);
    }
  }

  @Override
  public Iterator<Page> iterator() {
    return new Iterator<>() {
      private @Nullable Page previous;

      @Override
      public boolean hasNext() {
        return previous == null || !previous.isLast();
      }

      @Override
      public Page next() {
        if (!hasNext()) {
          throw new NoSuchElementException();
        }
        previous = previous == null ? first : after(previous);
        return previous;
      }
    };
  }
}
