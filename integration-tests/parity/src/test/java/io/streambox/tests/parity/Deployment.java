package io.streambox.tests.parity;

import io.streambox.tests.support.MiniFlink;
import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Where StreamBox runs a job. */
enum Deployment {
  EMBEDDED {
    @Override
    List<String> checkpointFlags(Path folder) {
      return List.of("--streamboxCheckpointDir=" + folder, INTERVAL);
    }

    @Override
    Stream<File> checkpoints(Path folder) {
      return children(folder.toFile()).filter(file -> file.getName().matches("manifest-\\d+"));
    }
  },

  /** On a cluster in the JVM that submits the job, so a kill takes the whole cluster with it. */
  FLINK {
    @Override
    List<String> flags(int parallelism) {
      List<String> flags = super.flags(parallelism);
      flags.addAll(MiniFlink.shared().flags());
      return flags;
    }

    /** A new cluster has to be told where the old one's last checkpoint is. */
    @Override
    List<String> checkpointFlags(Path folder) {
      List<String> flags =
          new ArrayList<>(List.of("--stateBackendStoragePath=" + folder.toUri(), INTERVAL));
      newestCheckpoint(folder).ifPresent(newest -> flags.add("--savepointPath=" + newest));
      return flags;
    }

    @Override
    Stream<File> checkpoints(Path folder) {
      return children(folder.toFile())
          .flatMap(Deployment::children)
          .filter(checkpoint -> new File(checkpoint, "_metadata").exists());
    }
  };

  private static final String INTERVAL = "--checkpointingInterval=100";

  List<String> flags(int parallelism) {
    return new ArrayList<>(List.of("--runner=StreamBoxRunner", "--parallelism=" + parallelism));
  }

  /**
   * Returns the flags with which a job takes checkpoints in the folder, and resumes from the newest
   * there.
   */
  abstract List<String> checkpointFlags(Path folder);

  /** Returns the complete checkpoints. Their names end in a dash and a number that counts up. */
  abstract Stream<File> checkpoints(Path folder);

  Optional<File> newestCheckpoint(Path folder) {
    return checkpoints(folder).max(Comparator.comparingLong(Deployment::number));
  }

  /** Returns zero if there is no checkpoint. */
  long newestCheckpointNumber(Path folder) {
    return newestCheckpoint(folder).map(Deployment::number).orElse(0L);
  }

  private static long number(File checkpoint) {
    return Long.parseLong(checkpoint.getName().replaceFirst(".*-", ""));
  }

  /** Returns no files if the path is not a folder, or if the running job has just removed it. */
  private static Stream<File> children(File folder) {
    return Stream.ofNullable(folder.listFiles()).flatMap(Arrays::stream);
  }
}
