package io.streambox.beam.internal.job;

import io.streambox.beam.internal.access.OwnUser;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.threads.Daemons;
import java.io.Closeable;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The Unix socket by which the {@code streambox} command reaches a job. It is in a folder that only
 * the job's user can enter. A request is a command and its arguments, as strings that each end in a
 * zero byte. A response is {@code +} for success or {@code -} for failure, followed by text. The
 * client is native/cli/jobs.cc. Each connection gets a thread of its own.
 */
final class ControlSocket implements Closeable {
  private static final Logger LOG = LoggerFactory.getLogger(ControlSocket.class);
  private static final int MAX_REQUEST_BYTES = 8192;
  private static final Set<PosixFilePermission> PRIVATE =
      PosixFilePermissions.fromString("rwx------");

  private final Job job;
  private final JobSettings settings;
  private final Path path;
  private final ServerSocketChannel listener;

  /**
   * Each request in progress holds the read lock, so that the JVM does not exit before the response
   * has been sent.
   */
  private final ReadWriteLock responding = new ReentrantReadWriteLock();

  /** Starts to listen. {@code number} tells the job apart from the others in this process. */
  ControlSocket(Job job, JobSettings settings, int number) throws IOException {
    this.job = job;
    this.settings = settings;
    this.path = folder().resolve(ProcessHandle.current().pid() + "-" + number);
    Files.deleteIfExists(path);
    this.listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    try {
      listener.bind(UnixDomainSocketAddress.of(path));
    } catch (IOException e) {
      listener.close();
      throw e;
    }
    Daemons.start("streambox-control", this::listen, job::failFatally);
  }

  private static Path folder() throws IOException {
    long user = OwnUser.id();
    Path folder =
        Path.of(
            Objects.requireNonNullElse(
                System.getenv("STREAMBOX_JOBS_DIR"), "/tmp/streambox-jobs-" + user));
    Files.createDirectories(folder, PosixFilePermissions.asFileAttribute(PRIVATE));
    if (((Number) Files.getAttribute(folder, "unix:uid", LinkOption.NOFOLLOW_LINKS)).intValue()
            != (int) user
        || !Files.getPosixFilePermissions(folder, LinkOption.NOFOLLOW_LINKS).equals(PRIVATE)) {
      throw new IOException(folder + " is not private to this user");
    }
    return folder;
  }

  private void listen() {
    try {
      while (true) {
        SocketChannel client = listener.accept();
        Daemons.start("streambox-control", () -> serve(client), job::failFatally);
      }
    } catch (IOException e) {
      LOG.debug("No longer listening at {}", path, e);
    }
  }

  private void serve(SocketChannel client) {
    try (client) {
      byte[] request = Channels.newInputStream(client).readNBytes(MAX_REQUEST_BYTES);
      responding.readLock().lock();
      try {
        String response =
            response(List.of(new String(request, StandardCharsets.UTF_8).split("\0", -1)));
        client.write(ByteBuffer.wrap(response.getBytes(StandardCharsets.UTF_8)));
      } finally {
        responding.readLock().unlock();
      }
    } catch (IOException e) {
      LOG.debug("A client has hung up", e);
    }
  }

  private String response(List<String> arguments) {
    try {
      return switch (arguments.get(0)) {
        case "describe" ->
            "+" + settings.jobName() + "\0" + Objects.toString(settings.recovery().folder(), "");
        case "cancel" -> requestAndAwaitEnd(job::beginCancelling);
        case "drain" -> requestAndAwaitEnd(job::beginDraining);
        case "savepoint", "stop" ->
            "+" + job.savepoint(Path.of(arguments.get(1)), arguments.get(0).equals("stop")).join();
        default -> "-this job does not know that command";
      };
    } catch (CompletionException e) {
      return "-" + Objects.requireNonNullElse(e.getCause(), e).getMessage();
    } catch (RuntimeException e) {
      return "-" + e.getMessage();
    }
  }

  private String requestAndAwaitEnd(Runnable request) {
    request.run();
    return "+" + job.awaitEnd();
  }

  /** Removes the socket, once the responses in progress have been sent. The job must have ended. */
  @Override
  public void close() throws IOException {
    listener.close();
    responding.writeLock().lock();
    try {
      Files.deleteIfExists(path);
    } finally {
      responding.writeLock().unlock();
    }
  }
}
