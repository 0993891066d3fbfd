package io.streambox.beam;

import org.apache.beam.sdk.options.Default;
import org.apache.beam.sdk.options.Description;
import org.apache.beam.sdk.options.PipelineOptions;
import org.jspecify.annotations.Nullable;

/** StreamBox's own flags. It also reads some of the Flink runner's; see docs/options.md. */
@Description("Flags of the StreamBox runner")
public interface StreamBoxOptions extends PipelineOptions {
  @Description("Print where each step will run, and why, before the job starts.")
  @Default.Boolean(false)
  boolean getStreamboxExplain();

  void setStreamboxExplain(boolean value);

  @Description(
      "The loopback port for the job page and its Prometheus metrics; 0 for any that is free. By default there is none.")
  @Nullable Integer getStreamboxUiPort();

  void setStreamboxUiPort(Integer value);

  @Description(
      "Admit all users of this machine to the job's listeners on loopback: its page, its harnesses' services and StreamIO. By default only its own user and root get in.")
  @Default.Boolean(false)
  boolean getStreamboxAllowOtherUsers();

  void setStreamboxAllowOtherUsers(boolean value);

  @Description(
      "Where user code runs: 'auto' to compile Java's and Python's stages wherever that can be done, or 'fnapi' to leave all of it to Beam's SDK harnesses.")
  @Default.String("auto")
  String getStreamboxStages();

  void setStreamboxStages(String value);

  @Description("How long an SDK harness has to connect, in seconds, before the job fails.")
  @Default.Integer(60)
  int getStreamboxHarnessStartSeconds();

  void setStreamboxHarnessStartSeconds(int value);

  @Description(
      "How native aggregates group their input: 'sort', 'hash' before sorting, or 'auto' to hash"
          + " while that removes a third of the rows.")
  @Default.String("auto")
  String getStreamboxGrouping();

  void setStreamboxGrouping(String value);

  @Description(
      "The engine's memory budget, outside the Java heap, such as 512m or 4g; at least 1m. By default, half of"
          + " what the heap leaves of the machine's memory.")
  @Nullable String getStreamboxMemory();

  void setStreamboxMemory(String value);

  @Description(
      "How much of the memory budget may be in high-bandwidth memory, such as 4g, or 0 for none. By default, three quarters of what is free.")
  @Nullable String getStreamboxHbm();

  void setStreamboxHbm(String value);

  @Description(
      "Overrides such as records=hbm,kpas=dram. Each of records, kpas, windows, hashtables and aggregates can be in hbm, in dram, or balanced between them.")
  @Nullable String getStreamboxPlacement();

  void setStreamboxPlacement(String value);

  @Description(
      "How soon output should follow the watermark, such as 500ms or 2s. Work for the next windows stays in high-bandwidth memory once the delay is near this, and a bundle that feeds a CombineFn may last a tenth of it, up to 100ms.")
  @Default.String("1s")
  String getStreamboxTargetDelay();

  void setStreamboxTargetDelay(String value);

  @Description(
      "The directory for what does not fit the memory budget, and for large map side inputs. By default, java.io.tmpdir. A worker spills to its own, but the maps stay here.")
  @Nullable String getStreamboxSpillDir();

  void setStreamboxSpillDir(String value);

  @Description("The directory for checkpoints. A job resumes from the newest that is there.")
  @Nullable String getStreamboxCheckpointDir();

  void setStreamboxCheckpointDir(String value);

  @Description("Drain the job from its start, which finishes the open windows of a snapshot.")
  @Default.Boolean(false)
  boolean getStreamboxDrain();

  void setStreamboxDrain(boolean value);

  @Description("The HOST:PORT of a streambox-worker to run the engine. By default it is embedded.")
  @Nullable String getStreamboxWorker();

  void setStreamboxWorker(String value);

  @Description(
      "A PEM file of the certificates that the worker's must be signed by. It turns TLS on even for loopback.")
  @Nullable String getStreamboxWorkerCa();

  void setStreamboxWorkerCa(String value);

  @Description(
      "A file that holds the worker's token. Under a job server, this and the certificates are read there.")
  @Nullable String getStreamboxWorkerTokenFile();

  void setStreamboxWorkerTokenFile(String value);

  @Description(
      "What carries records to and from the worker: 'shm', 'rdma', 'tcp', or 'auto' for the first of those that works, and else gRPC.")
  @Default.String("auto")
  String getStreamboxTransport();

  void setStreamboxTransport(String value);
}
