"""Compiles `beam.Select`, which YAML's `MapToFields` expands to as well.

Beam's function for it makes up to three calls for each field, and then copies the fields twice. A
loop reads the fields itself.
"""

import sys
from collections.abc import Sequence
from typing import Any

from apache_beam import pvalue
from apache_beam.transforms import core

from streambox._compiled import closures, row_functions, wrappers
from streambox._compiled.loops import Element, Loop
from streambox._compiled.operations import CompiledOperation

# The name of each of a row's fields, and the function that computes it.
Fields = Sequence[tuple[str, Any]]


def _pattern(self: Any = None) -> Any:
    """The parameter is named as the variable that Beam's lambda closes over."""
    return lambda x: pvalue.Row(**{name: expr(x) for name, expr in self._fields})


def fields_of(dofn: Any) -> Fields | None:
    """Returns what the DoFn computes, or None unless it is that of a `Select`."""
    if type(dofn) is not core.CallableWrapperDoFn:
        return None
    callee = wrappers.unwrap(dofn.process, 1, has_keywords=False)
    found = closures.match(callee.function, _pattern())
    if (
        not found
        or type(found["self"]) is not core.Select
        or callee.result is not wrappers.Result.OUTPUT
        or callee.unpacks
    ):
        return None
    fields: Fields = found["self"]._fields
    # Row's constructor refuses a field that is named as its own first parameter.
    return fields if all(type(name) is str and name != "self" for name, _ in fields) else None


class SelectOperation(CompiledOperation):
    def __init__(self, name: Any, spec: Any, counters: Any, sampler: Any, fields: Fields) -> None:
        super().__init__(name, spec, counters, sampler)
        self._fields = fields

    def write(self, loop: Loop, element: Element) -> None:
        items = ", ".join(
            f"{loop.constant('name', sys.intern(name))}: "
            f"{row_functions.write_call(loop, function, element.value)}"
            for name, function in self._fields
        )
        new = loop.constant("new", object.__new__)
        row = loop.assign("row", f"{new}({loop.constant('row_type', pvalue.Row)})")
        loop.line(f"{row}.__dict__ = {{{items}}}")
        self.write_output(loop, element._replace(value=row))
