package io.streambox.beam.internal.beam.dofn;

import org.apache.beam.sdk.fn.splittabledofn.RestrictionTrackers;

/**
 * Is told each time that a splittable DoFn claims a position, on the DoFn's thread and before
 * {@code tryClaim} returns.
 */
public abstract class ClaimListener implements RestrictionTrackers.ClaimObserver<Object> {
  @Override
  public abstract void onClaimed(Object position);

  @Override
  public final void onClaimFailed(Object position) {}
}
