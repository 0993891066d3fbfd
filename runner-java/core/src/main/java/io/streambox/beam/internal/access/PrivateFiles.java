package io.streambox.beam.internal.access;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;

/** Makes files and folders that only their user can read, whatever the umask is. */
public final class PrivateFiles {
  private PrivateFiles() {}

  /**
   * Makes a private folder, and leaves one that exists as it is. Missing parents are made too, but
   * are not private, since they may come to hold other things.
   */
  public static Path createFolder(Path folder) throws IOException {
    Path parent = folder.toAbsolutePath().getParent();
    if (parent != null && !Files.isDirectory(parent)) {
      Files.createDirectories(parent);
    }
    return Files.createDirectories(
        folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
  }

  /** Opens a private file for writing. {@code creation} is {@code CREATE} or {@code CREATE_NEW}. */
  public static FileChannel open(Path file, StandardOpenOption creation) throws IOException {
    return FileChannel.open(
        file,
        Set.of(creation, StandardOpenOption.WRITE),
        PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
  }
}
