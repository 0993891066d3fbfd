package io.streambox.beam.internal.step.rowio;

import io.streambox.beam.internal.bundle.SpanCodec;
import io.streambox.beam.internal.codec.Codec;
import org.jspecify.annotations.Nullable;

/**
 * How the elements on one edge of the plan are laid out as rows.
 *
 * @param keys the codec of the row's key, if an element is a KV whose key goes there. If it is
 *     null, the whole element is the row's value
 * @param values the codec of the row's value
 * @param spans the codec of the rows' windows and panes
 */
public record RowFormat(@Nullable Codec keys, Codec values, SpanCodec spans) {}
