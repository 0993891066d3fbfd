/**
 * A client and an access check for the gRPC that Beam vendors. They let other packages use gRPC
 * without naming the vendored classes.
 */
@Internal
package io.streambox.beam.internal.beam.grpc;

import org.apache.beam.sdk.annotations.Internal;
