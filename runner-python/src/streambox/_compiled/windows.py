"""Assigns windows in a generated loop, from timestamps that are integers of microseconds."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from apache_beam.coders import coder_impl
from apache_beam.runners.worker.bundle_processor import BeamTransformFactory
from apache_beam.runners.worker.operations import Operation
from apache_beam.transforms import window
from apache_beam.transforms.core import Windowing
from apache_beam.utils.timestamp import MAX_TIMESTAMP, Timestamp
from apache_beam.utils.windowed_value import PANE_INFO_UNKNOWN

from streambox._compiled import operations
from streambox._compiled.loops import Element, Loop
from streambox._compiled.wire_format import TIMESTAMP_BYTES, TIMESTAMP_OFFSET

_GLOBAL_WINDOWS = (window.GlobalWindow(),)
_MAX_MICROS = MAX_TIMESTAMP.micros
# This many windows are remembered, so that input that is out of order seldom needs new objects.
_MAX_REMEMBERED_WINDOWS = 16_384


class Assigner:
    """Assigns the windows of any WindowFn. Only its operation's thread may use it."""

    def __init__(self, fn: window.WindowFn) -> None:
        self._fn = fn

    def assign(self, value: Any, timestamp: int, old_window: Any = None) -> Sequence[Any]:
        context = window.WindowFn.AssignContext(Timestamp(micros=timestamp), value, old_window)
        windows: Sequence[Any] = self._fn.assign(context)
        return windows

    def write(self, loop: Loop, element: Element, old_window: str) -> str:
        """Returns an expression for the element's new windows."""
        assign = loop.constant("assign", self.assign)
        return f"{assign}({element.value}, {element.timestamp}, {old_window})"


class _GlobalAssigner(Assigner):
    def assign(self, value: Any, timestamp: int, old_window: Any = None) -> Sequence[Any]:
        return _GLOBAL_WINDOWS

    def write(self, loop: Loop, element: Element, old_window: str) -> str:
        return loop.constant("windows", _GLOBAL_WINDOWS)


class _SliceAssigner(Assigner):
    """Assigns fixed and sliding windows by the slice, a span of time in which none starts or ends.

    The elements of a slice share one tuple of windows, so later steps can compare it by identity.
    """

    def __init__(self, fn: Any, period: int) -> None:
        super().__init__(fn)
        self._offset = fn.offset.micros
        self._width = math.gcd(fn.size.micros, period)
        windows_of_a_slice = -(-fn.size.micros // period)
        self._windows_of = functools.lru_cache(_MAX_REMEMBERED_WINDOWS // windows_of_a_slice)(
            self._assign_slice
        )

    def _assign_slice(self, number: int) -> Sequence[Any]:
        return tuple(super().assign(None, self._offset + number * self._width))

    def assign(self, value: Any, timestamp: int, old_window: Any = None) -> Sequence[Any]:
        windows: Sequence[Any] = self._windows_of((timestamp - self._offset) // self._width)
        return windows

    def write(self, loop: Loop, element: Element, old_window: str) -> str:
        windows_of = loop.constant("windows_of", self._windows_of)
        return f"{windows_of}(({element.timestamp} - {self._offset:d}) // {self._width:d})"


class _SessionAssigner(Assigner):
    """Has Beam's coder make a session's first window, which is far faster than its constructor."""

    def __init__(self, fn: window.Sessions) -> None:
        super().__init__(fn)
        self._gap = fn.gap_size.micros
        self._encoded_gap = coder_impl.VarIntCoderImpl().encode(self._gap // 1000)
        self._decode = coder_impl.IntervalWindowCoderImpl().decode

    def assign(self, value: Any, timestamp: int, old_window: Any = None) -> Sequence[Any]:
        end = timestamp + self._gap
        # The coder has only whole milliseconds, and no time after the last timestamp.
        if timestamp % 1000 or end % 1000 or end > _MAX_MICROS:
            return (window.IntervalWindow(Timestamp(0, timestamp), Timestamp(0, end)),)
        encoded_end = (end // 1000 + TIMESTAMP_OFFSET).to_bytes(TIMESTAMP_BYTES, "big")
        return (self._decode(encoded_end + self._encoded_gap),)


def assigner_of(fn: window.WindowFn) -> Assigner:
    if type(fn) is window.GlobalWindows:
        return _GlobalAssigner(fn)
    if type(fn) is window.FixedWindows:
        return _SliceAssigner(fn, fn.size.micros)
    if type(fn) is window.SlidingWindows and fn.period.micros > 0:
        return _SliceAssigner(fn, fn.period.micros)
    if type(fn) is window.Sessions:
        return _SessionAssigner(fn)
    return Assigner(fn)


class WindowIntoOperation(operations.CompiledOperation):
    """As in Beam's harness, an element is assigned once for each old window, and loses its pane."""

    def __init__(
        self, name: Any, spec: Any, counter_factory: Any, state_sampler: Any, fn: window.WindowFn
    ) -> None:
        super().__init__(name, spec, counter_factory, state_sampler)
        self._assigner = assigner_of(fn)

    def write(self, loop: Loop, element: Element) -> None:
        with loop.each("windows", element.windows, element) as output:
            # Until this line, the variable holds one of the old windows.
            loop.line(f"{output.windows} = {self._assigner.write(loop, output, output.windows)}")
            loop.line(f"{output.pane} = {loop.constant('pane', PANE_INFO_UNKNOWN)}")
            self.write_output(loop, output)


def create_window_into(
    factory: BeamTransformFactory,
    transform_id: str,
    transform: Any,
    strategy: Any,
    consumers: dict[str, list[Operation]],
) -> Operation:
    fn = Windowing.from_runner_api(strategy, factory.context).windowfn
    return operations.create_unary(
        WindowIntoOperation, factory, transform_id, transform, consumers, fn
    )
