"""The parts of Beam's encoding of an element: its timestamp, its windows, its pane and its value.

Neighbouring elements mostly share their windows and pane. A stage's input and outputs handle the
parts separately, so that those two are then decoded or encoded only once.
"""

from typing import Any

from apache_beam.coders import coder_impl, coders

# A timestamp is encoded as its milliseconds plus this, so that its bytes sort as it does.
TIMESTAMP_OFFSET = 1 << 63
TIMESTAMP_BYTES = 8
PANE_CODER = coder_impl.PaneInfoCoderImpl()


def windows_coder_of(coder: coders.WindowedValueCoder) -> Any:
    return coder_impl.TupleSequenceCoderImpl(coder.window_coder.get_impl())


def pair_coders_of(coder: coders.WindowedValueCoder) -> list[Any]:
    """Returns the coders of the keys and values, or nothing if the elements are not pairs.

    Calling the two takes about half as long as calling Beam's coder of tuples.
    """
    element = coder.wrapped_value_coder
    is_pair = type(element) is coders.TupleCoder and element.is_kv_coder()
    return list(element.coders()) if is_pair else []
