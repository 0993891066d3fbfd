package io.streambox.beam.internal.server;

import io.streambox.beam.internal.beam.jobapi.JobApiServer;
import java.io.IOException;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.jar.JarFile;
import org.jspecify.annotations.Nullable;
import org.kohsuke.args4j.CmdLineException;
import org.kohsuke.args4j.CmdLineParser;
import org.kohsuke.args4j.Option;
import org.kohsuke.args4j.ParserProperties;

/** The job server's command line. Not changed once parsed. */
final class ServerFlags {
  /** Matches the arguments that are defaults for jobs, as opposed to the server's own flags. */
  private static final String JOB_FLAG =
      "(?s)--(streambox(?!UiPort|AllowOtherUsers)|flinkMaster=|parallelism=).*";

  private static final int LAST_PORT = 65535;

  @Option(name = "--job-host", metaVar = "HOST", usage = "The address to listen on")
  String host = "127.0.0.1";

  @Option(
      name = "--job-port",
      metaVar = "PORT",
      usage = "For jobs and expansions. 0 is any that is free")
  int jobPort = 8099;

  @Option(name = "--artifact-port", metaVar = "PORT", usage = "For staging. Clients are told it")
  int artifactPort;

  @Option(name = "--expansion-port", metaVar = "PORT", usage = "A second port for expansions")
  @Nullable Integer expansionPort;

  @Option(
      name = "--streamboxUiPort",
      metaVar = "PORT",
      usage = "For a page and Prometheus metrics of all jobs, on loopback")
  @Nullable Integer uiPort;

  @Option(
      name = "--allow-remote",
      usage =
          "Needed for an address other than loopback. Whoever can connect can run code as this user")
  boolean allowsRemote;

  @Option(
      name = "--streamboxAllowOtherUsers",
      usage = "Admit all users of this machine on loopback, and not only this one and root")
  boolean allowsOtherUsers;

  @Option(
      name = "--jar",
      metaVar = "FILE",
      usage = "Java transforms for the expansion service. May be repeated")
  List<Path> jars = new ArrayList<>();

  @Option(
      name = "--child-jvm-option",
      metaVar = "OPTION",
      usage = "For the JVMs that run Java code, such as -Xmx4g. May be repeated")
  List<String> childJvmOptions = new ArrayList<>();

  @Option(
      name = "--artifacts-dir",
      metaVar = "DIR",
      usage = "Where to keep jobs' files while they run")
  Path artifactsDir = Path.of(System.getProperty("java.io.tmpdir"));

  @Option(name = "--max-jobs", metaVar = "N", usage = "How many jobs may run at once")
  int maxJobs = 64;

  @Option(
      name = "--exit-with-stdin",
      usage = "Stop when standard input closes, as when the parent process ends")
  boolean exitsWithStdin;

  @Option(name = "--help", aliases = "-h", help = true, usage = "Print this")
  boolean showsHelp;

  /** Default flags, for the jobs that do not set them. */
  final List<String> jobFlags = new ArrayList<>();

  /**
   * Parses the command line. Throws {@link IllegalArgumentException}, naming any flag that is
   * wrong.
   */
  static ServerFlags parse(String... arguments) {
    ServerFlags flags = new ServerFlags();
    List<String> own = new ArrayList<>();
    for (String argument : arguments) {
      if (argument.matches("--streamboxAllowOtherUsers=(true|false)")) {
        flags.allowsOtherUsers = argument.endsWith("true");
      } else if (argument.matches(JOB_FLAG)) {
        flags.jobFlags.add(argument);
      } else {
        // Each flag is split from its value here, because args4j would cut a value that has an
        // equals sign of its own.
        own.addAll(List.of(argument.split("=", argument.startsWith("--") ? 2 : 1)));
      }
    }
    try {
      parserFor(flags).parseArgument(own);
    } catch (CmdLineException e) {
      throw new IllegalArgumentException(e.getMessage() + "; see --help", e);
    }
    flags.check();
    if (flags.allowsOtherUsers) {
      // Jobs must admit other users too, since an SDK harness that another user's program starts
      // runs as that user, and must connect to its job.
      flags.jobFlags.add("--streamboxAllowOtherUsers");
    }
    return flags;
  }

  private static CmdLineParser parserFor(ServerFlags flags) {
    return new CmdLineParser(
        flags,
        ParserProperties.defaults()
            .withUsageWidth(100)
            .withAtSyntax(false)
            .withOptionValueDelimiter("="));
  }

  private void check() {
    checkRange("--job-port", jobPort, 0, LAST_PORT);
    checkRange("--artifact-port", artifactPort, 0, LAST_PORT);
    checkRange("--expansion-port", Objects.requireNonNullElse(expansionPort, 0), 0, LAST_PORT);
    checkRange("--streamboxUiPort", Objects.requireNonNullElse(uiPort, 0), 0, LAST_PORT);
    checkRange("--max-jobs", maxJobs, 1, Integer.MAX_VALUE);
    if (!address().isLoopbackAddress() && !allowsRemote) {
      throw new IllegalArgumentException(
          host
              + " is not loopback, and whoever can reach the job server can run code as this user. Give --allow-remote if that is what you want");
    }
    jars.forEach(ServerFlags::checkJar);
    jars.replaceAll(Path::toAbsolutePath);
  }

  private static void checkRange(String flag, int value, int min, int max) {
    if (value < min || value > max) {
      throw new IllegalArgumentException(
          flag + " must be from " + min + " to " + max + ", but is " + value);
    }
  }

  private static void checkJar(Path jar) {
    try {
      new JarFile(jar.toFile()).close();
    } catch (IOException e) {
      throw new IllegalArgumentException(
          "--jar must be a jar file, but '" + jar + "' is not: " + e, e);
    }
  }

  InetAddress address() {
    try {
      return InetAddress.getByName(host);
    } catch (UnknownHostException e) {
      throw new IllegalArgumentException("--job-host names the unknown host '" + host + "'", e);
    }
  }

  JobApiServer.Config toConfig() {
    return new JobApiServer.Config(
        address(),
        jobPort,
        artifactPort,
        expansionPort,
        uiPort,
        allowsOtherUsers,
        artifactsDir,
        jars,
        childJvmOptions,
        maxJobs,
        jobFlags);
  }

  static void printUsage(PrintStream out) {
    out.println("Usage: streambox-job-server [FLAG...]");
    out.println("Runs the pipelines that Beam's Python, Go and Java SDKs submit.\n");
    parserFor(new ServerFlags()).printUsage(out);
    out.println(
        "\nA job's --flinkMaster, its --parallelism, or a flag that starts with --streambox may be given here");
    out.println("as the default for all jobs.");
  }
}
