package io.streambox.beam.internal.beam.job;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.beam.sdk.util.ReleaseInfo;
import org.slf4j.LoggerFactory;

/**
 * Checks the release of Beam that is on the classpath, since the runner depends on some of Beam's
 * internals.
 */
public final class BeamRelease {
  /** The minor version of the Beam 2 release that the runner is built for and tested with. */
  static final int MINOR = 77;

  private static final Pattern BEAM_2 = Pattern.compile("2\\.(\\d{1,9})\\..*");

  private BeamRelease() {}

  /**
   * Throws {@link UnsupportedOperationException} for a release that is too old, and warns about one
   * that is newer than was tested.
   */
  public static void check() {
    warningFor(ReleaseInfo.getReleaseInfo().getSdkVersion())
        .ifPresent(LoggerFactory.getLogger(BeamRelease.class)::warn);
  }

  static Optional<String> warningFor(String version) {
    Matcher parts = BEAM_2.matcher(version);
    int minor = parts.matches() ? Integer.parseInt(parts.group(1)) : Integer.MAX_VALUE;
    String mismatch =
        "This StreamBox is built for Beam 2.%d, but the classpath has Beam %s"
            .formatted(MINOR, version);
    if (minor < MINOR) {
      throw new UnsupportedOperationException(
          mismatch + ". Raise all of your org.apache.beam dependencies to 2." + MINOR + ".0");
    }
    return minor == MINOR
        ? Optional.empty()
        : Optional.of(mismatch + ", with which it has not been tested");
  }
}
