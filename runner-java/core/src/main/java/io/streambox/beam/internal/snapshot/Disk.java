package io.streambox.beam.internal.snapshot;

import io.streambox.beam.internal.access.PrivateFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;

/**
 * The file operations that write a snapshot. Tests override them, since any one may fail or be cut
 * short by a crash.
 */
public class Disk {
  /** Creates a file, which must not exist, and opens it for writing. */
  protected FileChannel create(Path file) throws IOException {
    return PrivateFiles.open(file, StandardOpenOption.CREATE_NEW);
  }

  protected void write(FileChannel file, ByteBuffer bytes) throws IOException {
    while (bytes.hasRemaining()) {
      file.write(bytes);
    }
  }

  protected void sync(FileChannel file) throws IOException {
    file.force(true);
  }

  protected void rename(Path from, Path to) throws IOException {
    Files.move(from, to, StandardCopyOption.ATOMIC_MOVE);
  }

  /** Makes the folder's entries durable, such as a file's new name. */
  final void syncFolder(Path folder) throws IOException {
    try (FileChannel names = FileChannel.open(folder)) {
      sync(names);
    }
  }
}
