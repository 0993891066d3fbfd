package io.streambox.beam.internal.beam.job;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import java.util.List;
import java.util.Optional;
import org.apache.beam.sdk.util.ReleaseInfo;
import org.junit.Test;

public class BeamReleaseTest {
  @Test
  public void theReleaseThatTheRunnerIsBuiltWithGetsNoWarning() {
    assertEquals(
        Optional.empty(), BeamRelease.warningFor(ReleaseInfo.getReleaseInfo().getSdkVersion()));
  }

  @Test
  public void anOlderReleaseIsRefusedByName() {
    Exception refusal =
        assertThrows(UnsupportedOperationException.class, () -> BeamRelease.warningFor("2.9.0"));
    assertThat(refusal.getMessage(), containsString("the classpath has Beam 2.9.0"));
  }

  @Test
  public void aNewerOrUnknownReleaseGetsAWarning() {
    for (String version : List.of("2.100.0-SNAPSHOT", "3.0.0", "unknown")) {
      assertThat(BeamRelease.warningFor(version).orElseThrow(), containsString(version));
    }
  }
}
