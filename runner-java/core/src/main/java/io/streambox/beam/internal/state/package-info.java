/** State and timers as bytes, for compiled stages and SDK harnesses alike. */
@Internal
package io.streambox.beam.internal.state;

import org.apache.beam.sdk.annotations.Internal;
