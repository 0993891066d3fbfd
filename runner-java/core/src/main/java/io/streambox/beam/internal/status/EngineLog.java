package io.streambox.beam.internal.status;

import io.streambox.beam.internal.proto.EngineStatus;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Passes one engine's messages on to SLF4J, each once. Not thread-safe. */
public final class EngineLog {
  private static final Logger LOG = LoggerFactory.getLogger("io.streambox.engine");

  /** The sequence number of the last message that was logged. */
  private long lastNumber;

  public void forward(EngineStatus status) {
    for (EngineStatus.LogEntry entry : status.getLogList()) {
      if (entry.getNumber() <= lastNumber) {
        continue;
      }
      if (entry.getNumber() > lastNumber + 1) {
        LOG.warn("{} messages came too fast to be kept", entry.getNumber() - lastNumber - 1);
      }
      lastNumber = entry.getNumber();
      if (entry.getIsWarning()) {
        LOG.warn("{}", entry.getText().toStringUtf8());
      } else {
        LOG.info("{}", entry.getText().toStringUtf8());
      }
    }
  }
}
