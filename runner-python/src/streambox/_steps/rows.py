"""Turns the rows of a native operator into the objects that Python's own transform makes."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.transforms import core

# The engine sums three digits of each integer apart, so that a total can exceed 64 bits. The job
# server's class Aggregates has the same base.
_BASE = 2**21


class ToRows(beam.DoFn):
    """Makes the output of `beam.Select`."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names

    def process(self, values: Sequence[Any]) -> Iterator[beam.Row]:
        row = beam.Row.__new__(beam.Row)
        row.__dict__ = dict(zip(self._names, values, strict=True))
        yield row


class ToResults(beam.DoFn):
    """Makes the output of `aggregate_field`, from a key's fields and each function's columns."""

    def __init__(self, names: Sequence[str], functions: Sequence[str]) -> None:
        self._names = tuple(names)
        self._functions = functions

    def process(self, values: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
        columns = iter(values)
        fields = list(itertools.islice(columns, len(self._names) - len(self._functions)))
        for function in self._functions:
            result = next(columns)
            if function in ("sum", "mean"):
                result += (next(columns) + next(columns) * _BASE) * _BASE
            if function == "mean":
                result /= float(next(columns))
            fields.append(result)
        yield core._dynamic_named_tuple("Result", self._names)(*fields)
