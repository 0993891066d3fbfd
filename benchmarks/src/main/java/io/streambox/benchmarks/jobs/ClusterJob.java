package io.streambox.benchmarks.jobs;

import io.streambox.benchmarks.check.SharedFolder;
import io.streambox.benchmarks.source.Input;
import io.streambox.benchmarks.source.Timing;
import io.streambox.benchmarks.workloads.Workloads;
import java.nio.file.Path;
import java.util.List;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.options.Description;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.options.StreamingOptions;

/**
 * Runs some workloads as one job. Its tasks may be in other processes, so each workload reports its
 * times and its digest through the files of a {@link SharedFolder}.
 */
public final class ClusterJob {
  /** The flags besides the runner's own. */
  public interface Options extends StreamingOptions {
    List<String> getWorkloads();

    void setWorkloads(List<String> workloads);

    long getRecords();

    void setRecords(long records);

    @Description("Has a folder for each workload")
    String getFolder();

    void setFolder(String folder);
  }

  private ClusterJob() {}

  public static Input inputOf(long records) {
    return new Input(/* seed= */ 1, records, Timing.USUAL);
  }

  public static SharedFolder folderOf(Path parent, String workload) {
    return new SharedFolder(parent.resolve(workload).toString());
  }

  public static void main(String[] args) {
    Options options = PipelineOptionsFactory.fromArgs(args).as(Options.class);
    options.setStreaming(true);
    Pipeline pipeline = Pipeline.create(options);
    for (String name : options.getWorkloads()) {
      pipeline.apply(
          name,
          Workloads.named(name)
              .reportingTo(
                  folderOf(Path.of(options.getFolder()), name), inputOf(options.getRecords())));
    }
    pipeline.run().waitUntilFinish();
  }
}
