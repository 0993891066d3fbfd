package io.streambox.beam.internal.beam.jobapi;

import java.io.IOException;
import java.net.URL;
import java.util.Collections;
import java.util.Enumeration;
import org.apache.beam.model.jobmanagement.v1.JobServiceGrpc;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.options.PipelineOptionsRegistrar;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.Metadata;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ServerCall;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ServerCallHandler;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ServerInterceptor;

/**
 * Puts off filling Beam's registry of {@code PipelineOptions} interfaces. Thread-safe.
 *
 * <p>Beam registers every interface on the classpath when options are first used, and checks each
 * against all the earlier ones, which takes half a second. The registry is needed to parse a
 * command line and to describe the flags to a client, but not to run a job that has no Java code.
 */
final class OptionsRegistry {
  private static final String REGISTRARS =
      "META-INF/services/" + PipelineOptionsRegistrar.class.getName();

  private static boolean isFilled;

  private OptionsRegistry() {}

  /** Initialises Beam's factory of options with an empty registry, unless it is initialised. */
  static synchronized void initialiseEmpty() {
    Thread thread = Thread.currentThread();
    ClassLoader original = thread.getContextClassLoader();
    thread.setContextClassLoader(
        new ClassLoader(original) {
          @Override
          public Enumeration<URL> getResources(String name) throws IOException {
            return name.equals(REGISTRARS)
                ? Collections.emptyEnumeration()
                : super.getResources(name);
          }
        });
    try {
      var unused = PipelineOptionsFactory.getRegisteredOptions();
    } finally {
      thread.setContextClassLoader(original);
    }
  }

  /** Registers every interface on the classpath. */
  static synchronized void fill() {
    if (!isFilled) {
      // Without this, a factory that was not yet initialised would be filled twice.
      initialiseEmpty();
      PipelineOptionsFactory.resetCache();
      isFilled = true;
    }
  }

  /** Fills the registry before the Job service describes the flags to a client. */
  static final class FillBeforeDescribing implements ServerInterceptor {
    @Override
    public <I, O> ServerCall.Listener<I> interceptCall(
        ServerCall<I, O> call, Metadata headers, ServerCallHandler<I, O> next) {
      String describe = JobServiceGrpc.getDescribePipelineOptionsMethod().getFullMethodName();
      if (call.getMethodDescriptor().getFullMethodName().equals(describe)) {
        fill();
      }
      return next.startCall(call, headers);
    }
  }
}
