/**
 * Clients and guards for the gRPC that Beam vendors, behind the JDK's types and StreamBox's own.
 */
@Internal
package io.streambox.beam.internal.beam.grpc;

import org.apache.beam.sdk.annotations.Internal;
