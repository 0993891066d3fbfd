"""Carries a timestamp beside its element, past a coder that would cut it to milliseconds."""

from collections.abc import Iterator
from typing import Any

import apache_beam as beam
from apache_beam.utils.timestamp import Timestamp
from apache_beam.utils.windowed_value import WindowedValue


class Attach(beam.DoFn):
    """Pairs each element with its timestamp in microseconds."""

    def process(
        self, element: Any, timestamp: Any = beam.DoFn.TimestampParam
    ) -> Iterator[tuple[Any, int]]:
        yield element, timestamp.micros


class Restore(beam.DoFn):
    """Undoes ``Attach``, and gives the element its exact timestamp again."""

    def process(
        self,
        pair: tuple[Any, int],
        window: Any = beam.DoFn.WindowParam,
        pane: Any = beam.DoFn.PaneInfoParam,
    ) -> Iterator[Any]:
        element, micros = pair
        # A TimestampedValue would have its windows assigned again.
        yield WindowedValue(element, Timestamp(micros=micros), (window,), pane)
