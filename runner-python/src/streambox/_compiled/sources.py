"""The splittable step of a `Read`, which feeds the records of a BoundedSource to a loop."""

import functools
from typing import Any

from apache_beam import DoFn
from apache_beam.internal import pickler
from apache_beam.io import iobase
from apache_beam.runners.worker.operations import Operation, SdfProcessSizedElements

from streambox._compiled import operations, pardo, recognition
from streambox._compiled.loops import Element, Loop, LoopFunction
from streambox._compiled.text import BlockReader

_TRACKER = DoFn.RestrictionParam(iobase._SDFBoundedSourceRestrictionProvider())


class _ReadRestriction(DoFn):
    """Takes the place of Beam's DoFn, with the same restrictions. It outputs through a loop."""

    def __init__(self, operation: "ReadOperation") -> None:
        self._operation = operation

    def process(
        self, _: Any, element: Any = DoFn.WindowedValueParam, tracker: Any = _TRACKER
    ) -> None:
        self._operation.read(tracker.current_restriction(), element)


class ReadOperation(pardo.ParDoOperation):
    """Beam's own runner tracks the restriction. Another thread may ask for splits and progress."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._dofn = _ReadRestriction(self)
        self._reader = BlockReader()

    def write(self, loop: Loop, element: Element) -> None:
        process = loop.constant("process", self._runner.process_with_sized_restriction)
        loop.line(f"{process}({operations.as_windowed_value(loop, element)})")

    @functools.cached_property
    def _records_loop(self) -> LoopFunction:
        return Loop(self).compile(self._outputs.write)

    def read(self, restriction: Any, element: Any) -> None:
        records = self._reader.read(restriction.source(), restriction.range_tracker())
        self._records_loop(records, element.timestamp_micros, element.windows, element.pane_info)

    def try_split(self, fraction_of_remainder: float) -> Any:
        with self._reader.paused():
            split = self._runner.try_split(fraction_of_remainder)
        # Beam takes the primaries and the residuals, each with the operation that it is for.
        return split and tuple([(self, part) for part in parts] for parts in split)

    def current_element_progress(self) -> Any:
        with self._reader.paused():
            return self._runner.current_element_progress()


def _make_operation(name: Any, spec: Any, *rest: Any) -> Operation:
    unpickled = pickler.loads(spec.serialized_fn)
    if recognition.why_not_compiled(unpickled[0]):
        return SdfProcessSizedElements(name, spec, *rest)
    return ReadOperation(name, spec, *rest, unpickled)


create = functools.partial(pardo.create, make_operation=_make_operation)
