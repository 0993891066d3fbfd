package io.streambox.beam.internal.beam.dofn;

import io.streambox.beam.internal.state.Layout;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.state.TimeDomain;

/** Reads the state variables and timer families that a ParDo declares, in any SDK. */
public final class StateLayouts {
  private StateLayouts() {}

  /** Numbers the variables and the families in order of their ids. */
  public static Layout of(RunnerApi.ParDoPayload payload) {
    // Generated invokers pass ids as constants, so interning lets them be found by identity.
    List<Layout.Family> families = new ArrayList<>();
    new TreeMap<>(payload.getTimerFamilySpecsMap())
        .forEach(
            (id, spec) ->
                families.add(
                    new Layout.Family(
                        id.intern(),
                        spec.getTimeDomain() == RunnerApi.TimeDomain.Enum.EVENT_TIME
                            ? TimeDomain.EVENT_TIME
                            : TimeDomain.PROCESSING_TIME)));
    return new Layout(
        payload.getStateSpecsMap().keySet().stream().sorted().map(String::intern).toList(),
        families,
        payload.getOnWindowExpirationTimerFamilySpec());
  }
}
