package io.streambox.beam.internal.options;

import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import io.streambox.beam.StreamBoxOptions;
import io.streambox.beam.internal.proto.WorkerApi.Transport;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Where a {@code streambox-worker} listens, and how to authenticate with it.
 *
 * @param caFile the file of CA certificates to trust, or null for the JVM's own
 * @param transports the transports to try for a job's data, in order
 */
public record WorkerEndpoint(
    HostAndPort address,
    @Nullable Path caFile,
    @Nullable Path tokenFile,
    List<Transport> transports) {
  /** Reads the flags. Returns null if they name no worker, so that the engine is embedded. */
  static @Nullable WorkerEndpoint from(StreamBoxOptions options) {
    List<Transport> transports = transports(options.getStreamboxTransport());
    String flag = options.getStreamboxWorker();
    if (flag == null || flag.isEmpty()) {
      return null;
    }
    return new WorkerEndpoint(
        parse(flag),
        readable("streamboxWorkerCa", options.getStreamboxWorkerCa()),
        readable("streamboxWorkerTokenFile", options.getStreamboxWorkerTokenFile()),
        transports);
  }

  private static List<Transport> transports(String flag) {
    return switch (String.valueOf(flag).toLowerCase(Locale.ROOT)) {
      case "auto" -> List.of(Transport.SHM, Transport.RDMA, Transport.TCP, Transport.GRPC);
      case "shm" -> List.of(Transport.SHM);
      case "rdma" -> List.of(Transport.RDMA);
      case "tcp" -> List.of(Transport.TCP);
      default ->
          throw new IllegalArgumentException(
              "--streamboxTransport must be auto, shm, rdma or tcp, but is '" + flag + "'");
    };
  }

  private static HostAndPort parse(String flag) {
    String problem = "--streamboxWorker must be HOST:PORT, but is '" + flag + "'";
    HostAndPort address;
    try {
      address = HostAndPort.fromString(flag);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(problem, e);
    }
    if (!address.hasPort() || !address.getHost().matches("[\\w.:-]+")) {
      throw new IllegalArgumentException(problem);
    }
    return address;
  }

  private static @Nullable Path readable(String name, @Nullable String flag) {
    if (flag != null && !(Files.isReadable(Path.of(flag)) && Files.isRegularFile(Path.of(flag)))) {
      throw new IllegalArgumentException(
          "--" + name + " must be a readable file, but is '" + flag + "'");
    }
    return flag == null ? null : Path.of(flag);
  }

  /** Whether to use TLS. Only a connection that stays on this machine may be unencrypted. */
  public boolean usesTls() {
    String host = address.getHost();
    boolean isLoopback =
        host.equals("localhost")
            || (InetAddresses.isInetAddress(host)
                && InetAddresses.forString(host).isLoopbackAddress());
    return caFile != null || !isLoopback;
  }
}
