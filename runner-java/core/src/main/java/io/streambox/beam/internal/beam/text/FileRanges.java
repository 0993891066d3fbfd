package io.streambox.beam.internal.beam.text;

import com.google.common.base.Throwables;
import java.lang.reflect.Method;
import org.apache.beam.sdk.io.FileBasedSource;
import org.apache.beam.sdk.io.fs.MatchResult;

/** Makes the source of a range of one file. */
final class FileRanges {
  private FileRanges() {}

  /**
   * Returns a source that reads the range with the settings of {@code like}. Every public way to
   * make the source of a compressed file would look the file up again.
   */
  @SuppressWarnings("unchecked")
  static FileBasedSource<String> of(
      FileBasedSource<String> like, MatchResult.Metadata file, long start, long end) {
    try {
      Method subrange =
          FileBasedSource.class.getDeclaredMethod(
              "createForSubrangeOfFile", MatchResult.Metadata.class, long.class, long.class);
      subrange.setAccessible(true);
      return (FileBasedSource<String>) subrange.invoke(like, file, start, end);
    } catch (ReflectiveOperationException e) {
      if (e.getCause() != null) {
        Throwables.throwIfUnchecked(e.getCause());
      }
      throw new IllegalStateException("Could not make a source for " + file.resourceId(), e);
    }
  }
}
