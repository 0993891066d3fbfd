package io.streambox.beam.internal.beam.jobapi;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.beam.runners.fnexecution.artifact.ArtifactStagingService;
import org.apache.beam.vendor.guava.v32_1_2_jre.com.google.common.io.MoreFiles;
import org.apache.beam.vendor.guava.v32_1_2_jre.com.google.common.io.RecursiveDeleteOption;

/**
 * A private folder for the files that clients stage, with a subfolder for each job. Thread-safe.
 */
final class StagingFolder implements ArtifactStagingService.ArtifactDestinationProvider, Closeable {
  private final Path root;

  StagingFolder(Path parent) throws IOException {
    try {
      root =
          Files.createTempDirectory(Files.createDirectories(parent), "streambox-jobs-")
              .toAbsolutePath();
    } catch (IOException e) {
      throw new IOException("--artifacts-dir must be writable: " + e, e);
    }
  }

  /**
   * Creates the file for an artifact, in the subfolder that is named by the job's staging token.
   * The server made the token, but the client chose the name, so the name is sanitised.
   */
  @Override
  public ArtifactStagingService.ArtifactDestination getDestination(String token, String name)
      throws IOException {
    Path file =
        Files.createDirectories(root.resolve(token)).resolve(name.replaceAll("[^\\w.-]", "_"));
    return ArtifactStagingService.ArtifactDestination.fromFile(
        file.toString(), Files.newOutputStream(file));
  }

  @Override
  public void removeStagedArtifacts(String token) throws IOException {
    delete(root.resolve(token));
  }

  @Override
  public void close() throws IOException {
    delete(root);
  }

  private static void delete(Path folder) throws IOException {
    if (Files.exists(folder)) {
      MoreFiles.deleteRecursively(folder, RecursiveDeleteOption.ALLOW_INSECURE);
    }
  }
}
