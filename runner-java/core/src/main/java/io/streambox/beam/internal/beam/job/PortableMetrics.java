package io.streambox.beam.internal.beam.job;

import java.io.IOException;
import org.apache.beam.model.jobmanagement.v1.JobApi;

/** A job's metrics in the form that Beam's Job API reports. Immutable. */
public record PortableMetrics(JobApi.MetricResults proto) {
  public static final PortableMetrics EMPTY =
      new PortableMetrics(JobApi.MetricResults.getDefaultInstance());

  public static PortableMetrics fromBytes(byte[] bytes) throws IOException {
    return new PortableMetrics(JobApi.MetricResults.parseFrom(bytes));
  }

  public byte[] toBytes() {
    return proto.toByteArray();
  }
}
