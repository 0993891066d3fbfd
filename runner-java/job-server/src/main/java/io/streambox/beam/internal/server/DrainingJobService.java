package io.streambox.beam.internal.server;

import org.apache.beam.model.jobmanagement.v1.JobApi;
import org.apache.beam.model.jobmanagement.v1.JobServiceGrpc;
import org.apache.beam.runners.jobsubmission.InMemoryJobService;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.BindableService;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ServerServiceDefinition;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.Status;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.stub.ServerCalls;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.stub.StreamObserver;

/** Beam's Job service, with the {@code Drain} that it leaves out. */
record DrainingJobService(InMemoryJobService jobs, Invoker invoker) implements BindableService {
  @Override
  public ServerServiceDefinition bindService() {
    ServerServiceDefinition beams = jobs.bindService();
    ServerServiceDefinition.Builder whole =
        ServerServiceDefinition.builder(beams.getServiceDescriptor());
    beams.getMethods().stream()
        .filter(method -> !method.getMethodDescriptor().equals(JobServiceGrpc.getDrainMethod()))
        .forEach(whole::addMethod);
    return whole
        .addMethod(JobServiceGrpc.getDrainMethod(), ServerCalls.asyncUnaryCall(this::drain))
        .build();
  }

  private void drain(
      JobApi.DrainJobRequest request, StreamObserver<JobApi.DrainJobResponse> reply) {
    if (invoker.beginDraining(request.getJobId())) {
      reply.onNext(
          JobApi.DrainJobResponse.newBuilder().setState(JobApi.JobState.Enum.DRAINING).build());
      reply.onCompleted();
    } else {
      reply.onError(
          Status.NOT_FOUND
              .withDescription("No job " + request.getJobId() + " is running")
              .asException());
    }
  }
}
