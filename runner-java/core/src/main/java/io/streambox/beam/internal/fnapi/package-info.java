/**
 * Stages that run in an SDK harness, over Beam's Fn API. The engine reads and writes the elements;
 * this package passes chunks of them along, and answers the harness's requests.
 */
@Internal
package io.streambox.beam.internal.fnapi;

import org.apache.beam.sdk.annotations.Internal;
