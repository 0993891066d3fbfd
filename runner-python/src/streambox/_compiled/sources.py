"""The steps of a `Read` that split a BoundedSource, and that feed its records to a loop."""

import copy
import functools
from collections.abc import Iterator
from typing import Any

from apache_beam import DoFn
from apache_beam.io import filebasedsource, iobase

from streambox._compiled import operations, pardo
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
        self._definition = self._definition._replace(dofn=_ReadRestriction(self))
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


class SplitRestriction(DoFn):
    """Splits and sizes a restriction as Beam does, but sends a smaller element with each part.

    The element is the whole source, which by now has cached a list of its files. Nothing that reads
    a part uses that list, and to unpickle it for each takes time in the square of their number.
    """

    def __init__(self, _dofn: DoFn, restrictions: Any, _watermark_estimators: Any) -> None:
        self._restrictions = restrictions

    def process(self, pair: tuple[Any, tuple[Any, Any]]) -> Iterator[Any]:
        source, (restriction, estimator_state) = pair
        if isinstance(source, filebasedsource.FileBasedSource):
            source = copy.copy(source)
            source._concat_source = None
        for part, size in self._restrictions.split_and_size(source, restriction):
            if size < 0:
                raise ValueError(f"Expected size >= 0, but a source's bundle has weight {size}")
            yield (source, (part, estimator_state)), size
