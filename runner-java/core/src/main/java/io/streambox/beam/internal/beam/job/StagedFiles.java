package io.streambox.beam.internal.beam.job;

import io.streambox.beam.internal.beam.JavaSerialization;
import java.util.List;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.util.construction.resources.PipelineResources;

/** Finds the files that a pipeline's code is in, as Beam's own runners do. */
public final class StagedFiles {
  private StagedFiles() {}

  /** Returns the paths of the jars and folders on the pipeline's classpath. */
  public static List<String> onClasspath(PipelineOptions options) {
    return PipelineResources.detectClassPathResourcesToStage(
        JavaSerialization.userClassLoader(), options);
  }

  /** Returns the paths, with each folder replaced by a jar of it in the temporary directory. */
  public static List<String> asJars(List<String> paths) {
    return PipelineResources.prepareFilesForStaging(paths, System.getProperty("java.io.tmpdir"));
  }
}
