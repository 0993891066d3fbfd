/** The steps of plain, stateful and splittable ParDos. */
@Internal
package io.streambox.beam.internal.step.pardo;

import org.apache.beam.sdk.annotations.Internal;
