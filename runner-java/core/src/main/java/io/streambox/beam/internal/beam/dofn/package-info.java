/**
 * Invokes a user's DoFn through Beam's generated DoFnInvoker, and supplies the arguments of its
 * methods. Beam's releases differ in these interfaces, so steps use only {@link DoFnInstance},
 * {@link RestrictionCall} and {@link Signatures}.
 */
@Internal
package io.streambox.beam.internal.beam.dofn;

import org.apache.beam.sdk.annotations.Internal;
