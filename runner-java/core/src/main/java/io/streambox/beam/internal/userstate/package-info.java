/** Beam's state and timer objects, as compiled stages give them to a DoFn. */
@Internal
package io.streambox.beam.internal.userstate;

import org.apache.beam.sdk.annotations.Internal;
