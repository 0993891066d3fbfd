package io.streambox.beam.internal.process;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A JVM that runs users' Java code for the job server. It reads requests from its standard input,
 * and exits when that closes. It responds over a Unix socket, since user code may print to standard
 * output.
 */
public final class ChildJvm implements Closeable {
  /**
   * How long a child has to exit. It is long enough for a job to give up on user code that ignores
   * its cancellation.
   */
  public static final long MAX_EXIT_SECONDS = 15;

  private static final String SOCKET_FILE = "socket";
  private static final String ARGUMENTS_FILE = "arguments";

  public final InputStream responses;
  public final OutputStream requests;
  private final Process process;

  /** The child's ends of the two streams, which connect it to its parent. */
  public record Parent(InputStream requests, OutputStream responses) {
    /**
     * Connects to the parent, given the arguments of the child's {@code main}. It also replaces
     * {@code System.in}, so that user code cannot consume the requests.
     */
    public static Parent connect(String[] arguments) throws IOException {
      InputStream requests = System.in;
      System.setIn(InputStream.nullInputStream());
      return new Parent(
          requests,
          new BufferedOutputStream(
              Channels.newOutputStream(
                  SocketChannel.open(UnixDomainSocketAddress.of(arguments[0])))));
    }
  }

  /**
   * Starts the JVM, and waits for it to connect. The server's own classpath comes before {@code
   * jars}, so that all of Beam's classes are of one version.
   */
  public ChildJvm(Class<?> main, List<Path> jars, List<String> options) throws IOException {
    Path folder = Files.createTempDirectory("streambox-child-");
    try (ServerSocketChannel listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      Path socket = folder.resolve(SOCKET_FILE);
      listener.bind(UnixDomainSocketAddress.of(socket));
      List<String> command = new ArrayList<>();
      command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
      command.addAll(options);
      command.addAll(
          List.of("@" + writeClasspath(folder, jars), main.getName(), socket.toString()));
      process =
          new ProcessBuilder(command)
              .redirectOutput(ProcessBuilder.Redirect.INHERIT)
              .redirectError(ProcessBuilder.Redirect.INHERIT)
              .start();
      requests = process.getOutputStream();
      responses = new BufferedInputStream(Channels.newInputStream(accept(listener)));
    } finally {
      Files.deleteIfExists(folder.resolve(SOCKET_FILE));
      Files.deleteIfExists(folder.resolve(ARGUMENTS_FILE));
      Files.deleteIfExists(folder);
    }
  }

  /**
   * Writes the classpath to an argument file, since it may be longer than a command-line argument
   * can be.
   */
  private static Path writeClasspath(Path folder, List<Path> jars) throws IOException {
    String classpath =
        Stream.concat(
                Stream.of(System.getProperty("java.class.path")), jars.stream().map(Path::toString))
            .collect(Collectors.joining(File.pathSeparator));
    return Files.writeString(
        folder.resolve(ARGUMENTS_FILE),
        "-cp \"" + classpath.replace("\\", "\\\\").replace("\"", "\\\"") + "\"");
  }

  private SocketChannel accept(ServerSocketChannel listener) throws IOException {

    listener.configureBlocking(false);
    try (Selector selector = Selector.open()) {
      listener.register(selector, SelectionKey.OP_ACCEPT);
      var unused = process.onExit().thenRun(selector::wakeup);
      while (process.isAlive() && !Thread.currentThread().isInterrupted()) {
        selector.select();
        SocketChannel connection = listener.accept();
        if (connection != null) {
          return connection;
        }
      }
    }
    throw new IOException("it did not start: " + describeEnd());
  }

  public boolean isAlive() {
    return process.isAlive();
  }

  /** Asks the child to exit, and kills it later if it has not. Does not wait. */
  public void requestExit() {
    CompletableFuture.delayedExecutor(MAX_EXIT_SECONDS, TimeUnit.SECONDS)
        .execute(process::destroyForcibly);
    try {
      requests.close();
    } catch (IOException gone) {
      process.destroyForcibly();
    }
  }

  /** Ends the child if it is still running, waits for that, and describes its exit status. */
  public String describeEnd() {
    requestExit();
    return "it exited with status " + process.onExit().join().exitValue();
  }

  @Override
  public void close() throws IOException {
    requestExit();
    process.onExit().join();
    responses.close();
  }
}
