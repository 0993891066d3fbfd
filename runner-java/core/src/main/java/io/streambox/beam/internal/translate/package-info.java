/** Turns Beam's portable pipeline into the engine's plan and the stages that go with it. */
@Internal
package io.streambox.beam.internal.translate;

import org.apache.beam.sdk.annotations.Internal;
