"""Compiles the step that turns DataFrames into rows, as after `ReadFromCsv` and `ReadFromJson`.

Beam takes each value out of pandas by itself, through several generators. Here pandas converts a
column at a time.
"""

import functools
import itertools
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from apache_beam.utils.windowed_value import HomogeneousWindowedBatch

from streambox._compiled import operations
from streambox._compiled.loops import Element, Loop

# A DataFrame can hold a whole file, and its values are several times as large as objects.
_ROWS_AT_ONCE = 8192


def converter_of(dofn: Any) -> Any:
    """Returns the DoFn's batch converter, or None unless it only turns DataFrames into rows."""
    # These modules import pandas, which is slow, and are loaded already if the DoFn is theirs.
    convert = sys.modules.get("apache_beam.dataframe.convert")
    converters = sys.modules.get("apache_beam.typehints.pandas_type_compatibility")
    if not (convert and converters and type(dofn) is convert.DataFrameToRowsFn):
        return None
    converter = dofn.output_batch_converter
    return converter if type(converter) is converters.DataFrameBatchConverterDropIndex else None


class RowsOperation(operations.CompiledOperation):
    def __init__(self, name: Any, spec: Any, counters: Any, sampler: Any, converter: Any) -> None:
        super().__init__(name, spec, counters, sampler)
        self._converter = converter

    def get_output_batch_converter(self) -> Any:
        return self._converter

    def write(self, loop: Loop, element: Element) -> None:
        consumers = self._consumers.get(0, [])
        if any(consumer.get_batching_preference().supports_batches for consumer in consumers):
            # Beam's receiver passes the DataFrame on whole.
            receive = loop.constant("receive", self.receivers[0].receive_batch)
            batch = loop.constant("batch", HomogeneousWindowedBatch)
            loop.line(f"{receive}({batch}({operations.as_windowed_value(loop, element)}))")
            return
        converter = loop.constant("converter", self._converter)
        rows = f"{loop.constant('rows_of', rows_of)}({element.value}, {converter})"
        with loop.each("value", rows, element) as row:
            self.write_output(loop, row)


def rows_of(frame: Any, converter: Any) -> Iterable[Any]:
    """Returns the rows that the converter would make."""
    if len(frame.columns) != len(converter._columns) or not frame.columns.is_unique:
        # A file need not have the columns that were seen as the pipeline was built.
        rows: Iterable[Any] = converter.explode_batch(frame)
        return rows
    make_row = functools.partial(tuple.__new__, converter.element_type.user_type)
    return map(make_row, itertools.chain.from_iterable(_tuples_by_slice(frame)))


def _tuples_by_slice(frame: Any) -> Iterator[Iterable[tuple[Any, ...]]]:
    columns = [frame[name] for name in frame.columns]
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        slices = (column.iloc[start : start + _ROWS_AT_ONCE] for column in columns)
        yield zip(*map(_values_of, slices), strict=True)


def _values_of(column: Any) -> list[Any]:
    """Returns what iterating over the Series gives, but with None for each missing value."""
    # For other types, such as pandas' nullable integers, `tolist` gives other objects.
    is_plain = str(column.dtype) in ("bool", "float64", "int64", "object", "string")
    values: list[Any] = column.to_numpy().tolist() if is_plain else list(column)
    for index in column.isna().to_numpy().nonzero()[0].tolist():
        values[index] = None
    return values
