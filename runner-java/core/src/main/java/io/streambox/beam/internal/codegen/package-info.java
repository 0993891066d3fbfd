/** Makes classes at run time, so that the JIT sees one type at each of their call sites. */
@Internal
package io.streambox.beam.internal.codegen;

import org.apache.beam.sdk.annotations.Internal;
