/**
 * Stages that run in an SDK harness, over Beam's Fn API. The engine encodes and decodes the
 * elements. This package passes the encoded bytes along, and serves the harness's requests.
 */
@Internal
package io.streambox.beam.internal.fnapi;

import org.apache.beam.sdk.annotations.Internal;
