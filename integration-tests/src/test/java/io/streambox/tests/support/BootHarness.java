package io.streambox.tests.support;

import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.beam.fn.harness.FnHarness;
import org.apache.beam.model.fnexecution.v1.ProvisionApi;
import org.apache.beam.model.fnexecution.v1.ProvisionServiceGrpc;
import org.apache.beam.model.pipeline.v1.Endpoints;
import org.apache.beam.sdk.fn.channel.AddHarnessIdInterceptor;
import org.apache.beam.sdk.fn.channel.ManagedChannelFactory;
import org.apache.beam.sdk.util.construction.PipelineOptionsTranslation;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ManagedChannel;

/** What Beam's container does to start Java's harness, for a class path that is already there. */
public final class BootHarness {
  private BootHarness() {}

  /** The command line that runs {@code main} in a JVM like this one, quoted for a shell. */
  public static String commandFor(Class<?> main) {
    String java = ProcessHandle.current().info().command().orElseThrow();
    return Stream.of(
            java,
            "-XX:TieredStopAtLevel=1",
            "-cp",
            System.getProperty("java.class.path"),
            main.getName())
        .map(word -> "'" + word.replace("'", "'\\''") + "'")
        .collect(Collectors.joining(" "));
  }

  public static void main(String[] args) throws Exception {
    String id = valueOf("--id=", args);
    ManagedChannel channel =
        ManagedChannelFactory.createDefault()
            .withInterceptors(List.of(AddHarnessIdInterceptor.create(id)))
            .forDescriptor(
                Endpoints.ApiServiceDescriptor.newBuilder()
                    .setUrl(valueOf("--provision_endpoint=", args))
                    .build());
    ProvisionApi.ProvisionInfo info =
        ProvisionServiceGrpc.newBlockingStub(channel)
            .getProvisionInfo(ProvisionApi.GetProvisionInfoRequest.getDefaultInstance())
            .getInfo();
    channel.shutdown();
    FnHarness.main(
        id,
        PipelineOptionsTranslation.fromProto(info.getPipelineOptions()),
        Set.of(),
        info.getLoggingEndpoint(),
        info.getControlEndpoint(),
        null);
    System.exit(0);
  }

  private static String valueOf(String flag, String[] args) {
    return Arrays.stream(args)
        .filter(arg -> arg.startsWith(flag))
        .findFirst()
        .orElseThrow()
        .substring(flag.length());
  }
}
