/** The steps of a user's CombineFn that is lifted: partly applied before its grouping. */
@Internal
package io.streambox.beam.internal.step.combine;

import org.apache.beam.sdk.annotations.Internal;
