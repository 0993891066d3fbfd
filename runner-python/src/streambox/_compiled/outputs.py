"""Takes apart the outputs of a DoFn that carry a tag, a timestamp or windows of their own."""

import functools
from collections.abc import Sequence
from typing import Any

from apache_beam.pvalue import TaggedOutput
from apache_beam.transforms.window import TimestampedValue, WindowFn
from apache_beam.utils.windowed_value import PANE_INFO_UNKNOWN, WindowedValue

from streambox._compiled import windows as windowing
from streambox._compiled.loops import Element, Loop
from streambox._compiled.operations import CompiledOperation

# This stands for the value of an output that does not go on in the loop that made it.
_DIVERTED = object()
# Beam keeps an element's timestamp as microseconds in 64 bits.
_TIMESTAMP_LIMIT = 1 << 63


class Outputs:
    """The outputs of one ParDo, whose operation owns this object and gives it its thread."""

    def __init__(self, operation: CompiledOperation, tags: Sequence[str], fn: WindowFn) -> None:
        self._operation = operation
        # The index of each output by its tag. Beam drops what goes to any other tag.
        self.indexes: dict[str | None, int] = {tag: index for index, tag in enumerate(tags)}
        if len(tags) == 1 or "None" in tags:
            self.indexes[None] = self.indexes.get("None", 0)
        self._main_index = self.indexes.get(None)
        self._assign = windowing.assigner_of(fn).assign
        self._loop_of = functools.cache(operation.output_loop)
        # The type of the last output that was only a value. A loop has nothing to do for another.
        self.plain_type: type | None = None

    def write(self, loop: Loop, output: Element) -> None:
        """Writes the lines that send on one result of `process`, with its input's metadata."""
        outputs = loop.constant("outputs", self)
        variables = ", ".join(output)
        with loop.block(f"if type({output.value}) is not {outputs}.plain_type"):
            loop.line(f"{variables} = {outputs}.unwrap({variables})")
            with loop.block(f"if {output.value} is {loop.constant('diverted', _DIVERTED)}"):
                loop.line("continue")
        if self._main_index is not None:
            self._operation.write_output(loop, output, self._main_index)

    def unwrap(
        self, value: Any, timestamp: int, windows: Sequence[Any], pane: Any
    ) -> tuple[Any, int, Sequence[Any], Any]:
        """Returns an element for the main output, or else sends it to the output of its tag."""
        index = self._main_index
        kind = type(value)
        if is_tagged := issubclass(kind, TaggedOutput):
            if not isinstance(value.tag, str):
                raise TypeError(f"The tag {value.tag!r} is not a string")
            index = self.indexes.get(value.tag)
            value = value.value
            kind = type(value)
        # An output with windows of its own is repeated for each window of its input.
        copies = len(windows)
        if issubclass(kind, TimestampedValue):
            value, timestamp, pane = value.value, value.timestamp.micros, PANE_INFO_UNKNOWN
            if not -_TIMESTAMP_LIMIT <= timestamp < _TIMESTAMP_LIMIT:
                raise OverflowError(f"A timestamp of {timestamp / 1e6:g} seconds is out of range")
            windows = self._assign(value, timestamp)
            windows = windows if copies == 1 else [*windows] * copies
        elif issubclass(kind, WindowedValue):
            timestamp, pane = value.timestamp_micros, value.pane_info
            windows = value.windows if copies == 1 else [*value.windows] * copies
            value = value.value
        elif not is_tagged:
            self.plain_type = kind
        if index != self._main_index:
            if index is not None:
                self._loop_of(index)((value,), timestamp, windows, pane)
            value = _DIVERTED
        return value, timestamp, windows, pane
