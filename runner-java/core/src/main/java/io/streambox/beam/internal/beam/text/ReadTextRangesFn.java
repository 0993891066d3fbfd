package io.streambox.beam.internal.beam.text;

import com.google.common.base.Throwables;
import io.streambox.beam.internal.beam.PrivateFields;
import java.io.IOException;
import java.lang.reflect.Method;
import org.apache.beam.sdk.io.BoundedSource.BoundedReader;
import org.apache.beam.sdk.io.CompressedSource;
import org.apache.beam.sdk.io.FileBasedSource;
import org.apache.beam.sdk.io.FileIO.ReadableFile;
import org.apache.beam.sdk.io.ReadAllViaFileBasedSource;
import org.apache.beam.sdk.io.TextIO;
import org.apache.beam.sdk.io.fs.MatchResult;
import org.apache.beam.sdk.io.range.OffsetRange;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.SerializableFunction;
import org.apache.beam.sdk.values.KV;
import org.jspecify.annotations.Nullable;

/**
 * Reads a range of a text file with a {@link TextBlockReader}. It replaces the DoFn that does so
 * for {@code TextIO.readFiles}, and so for {@code readAll} and for a read that watches for new
 * files.
 */
public final class ReadTextRangesFn extends DoFn<KV<ReadableFile, OffsetRange>, String> {
  private static final String BEAMS_FN =
      ReadAllViaFileBasedSource.class.getName() + "$ReadFileRangesFn";
  private static final String TEXT_SOURCES =
      TextIO.ReadFiles.class.getName() + "$CreateTextSourceFn";

  private final SerializableFunction<String, FileBasedSource<String>> sourceOfPath;

  private ReadTextRangesFn(SerializableFunction<String, FileBasedSource<String>> sourceOfPath) {
    this.sourceOfPath = sourceOfPath;
  }

  /**
   * Returns the replacement for a DoFn, or null unless that is TextIO's. Beam's DoFn can also have
   * a handler that ignores exceptions, but TextIO never gives it one.
   */
  @SuppressWarnings("unchecked")
  public static @Nullable ReadTextRangesFn inPlaceOf(DoFn<?, ?> doFn) {
    Class<?> type = doFn.getClass();
    Object sources =
        type.getName().equals(BEAMS_FN)
            ? PrivateFields.read(doFn, type.getSuperclass(), "createSource")
            : null;
    return sources != null && sources.getClass().getName().equals(TEXT_SOURCES)
        ? new ReadTextRangesFn((SerializableFunction<String, FileBasedSource<String>>) sources)
        : null;
  }

  @ProcessElement
  public void process(
      @Element KV<ReadableFile, OffsetRange> range,
      PipelineOptions options,
      OutputReceiver<String> out)
      throws IOException {
    FileBasedSource<String> source = sourceOf(range.getKey(), range.getValue());
    try (BoundedReader<String> reader = TextBlockReader.inPlaceOf(source.createReader(options))) {
      for (boolean more = reader.start(); more; more = reader.advance()) {
        out.output(reader.getCurrent());
      }
    }
  }

  /** Every public way to make the source of a compressed file would look the file up again. */
  @SuppressWarnings("unchecked")
  private FileBasedSource<String> sourceOf(ReadableFile file, OffsetRange range) {
    MatchResult.Metadata metadata = file.getMetadata();
    FileBasedSource<String> whole =
        CompressedSource.from(sourceOfPath.apply(metadata.resourceId().toString()))
            .withCompression(file.getCompression());
    try {
      Method subrange =
          FileBasedSource.class.getDeclaredMethod(
              "createForSubrangeOfFile", MatchResult.Metadata.class, long.class, long.class);
      subrange.setAccessible(true);
      return (FileBasedSource<String>)
          subrange.invoke(whole, metadata, range.getFrom(), range.getTo());
    } catch (ReflectiveOperationException e) {
      if (e.getCause() != null) {
        Throwables.throwIfUnchecked(e.getCause());
      }
      throw new IllegalStateException("Could not make a source for " + metadata.resourceId(), e);
    }
  }
}
