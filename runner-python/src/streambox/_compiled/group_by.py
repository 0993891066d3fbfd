"""Compiles the `Map` with which `GroupBy` and its `aggregate_field` give each element its key.

Beam's function for it goes through a lambda for each field, and looks up the key's class for each
element. A loop reads the fields itself.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from apache_beam.transforms import core
from apache_beam.transforms.core import _dynamic_named_tuple

from streambox._compiled import closures, combine_fns, row_functions, wrappers
from streambox._compiled.loops import Element, Loop
from streambox._compiled.operations import CompiledOperation
from streambox._compiled.precombine import PrecombineOperation


class Projection(NamedTuple):
    """The functions that give an element's key and value.

    Without a `key_type`, the key is the result of the one function. Without `values`, the value is
    the element.
    """

    keys: Sequence[Any]
    key_type: type | None
    values: Sequence[Any] | None


def _patterns(
    self: Any = None,
    field_names: Any = None,
    key_exprs: Any = None,
    key_func: Any = None,
    key_type: Any = None,
    value_exprs: Any = None,
    value_func: Any = None,
) -> dict[str, Any]:
    """The parameters are named as the variables that Beam's lambdas close over."""
    return {
        "group_by": lambda x: (self._key_func()(x), x),
        "aggregate": lambda x: (key_func(x), value_func(x)),
        "key": lambda element: key_type(*(expr(element) for expr in key_exprs)),
        "key_type": lambda *values: _dynamic_named_tuple("Key", field_names)(*values),
        "values": lambda element: [expr(element) for expr in value_exprs],
    }


_PATTERNS = _patterns()


def _open(function: Any, pattern: str) -> dict[str, Any] | None:
    """Returns the variables of one of Beam's lambdas, or None if the function is not that one."""
    if getattr(function, "__module__", None) != core.__name__:
        return None
    return closures.match(function, _PATTERNS[pattern])


def projection_of(dofn: Any) -> Projection | None:
    """Returns what the DoFn computes, or None unless it is the first step of a `GroupBy`."""
    if type(dofn) is not core.CallableWrapperDoFn:
        return None
    callee = wrappers.unwrap(dofn.process, 1, has_keywords=False)
    if callee.result is not wrappers.Result.OUTPUT or callee.unpacks:
        return None
    if (found := _open(callee.function, "group_by")) and type(found["self"]) is core.GroupBy:
        key_function = found["self"]._key_func()
        return _with_tuple_keys(key_function, None) or Projection([key_function], None, None)
    if (found := _open(callee.function, "aggregate")) and (
        values := _open(found["value_func"], "values")
    ):
        return _with_tuple_keys(found["key_func"], values["value_exprs"])
    return None


def _with_tuple_keys(key_function: Any, values: Sequence[Any] | None) -> Projection | None:
    if not ((key := _open(key_function, "key")) and (made := _open(key["key_type"], "key_type"))):
        return None
    try:
        key_type = _dynamic_named_tuple("Key", made["field_names"])
    except ValueError:
        # Beam reports a name that a tuple cannot have only if an element comes.
        return None
    return Projection(key["key_exprs"], key_type, values)


class ProjectionOperation(CompiledOperation):
    def __init__(
        self, name: Any, spec: Any, counters: Any, sampler: Any, projection: Projection
    ) -> None:
        super().__init__(name, spec, counters, sampler)
        self._projection = projection

    def write(self, loop: Loop, element: Element) -> None:
        key_functions, key_type, value_functions = self._projection
        fields = [row_functions.write_call(loop, each, element.value) for each in key_functions]
        key = loop.assign("key", fields[0] if key_type is None else _tuple_of(fields))
        values = [
            loop.assign("field", row_functions.write_call(loop, function, element.value))
            for function in value_functions or ()
        ]
        if precombine := self._precombine_of(len(values)):
            # Plain tuples hash and compare as named ones do, so only the table's keys need names.
            precombine.key_type = key_type
            with loop.lines_of(precombine):
                precombine.write_add_each(loop, element, key, values)
            return
        if key_type is not None:
            key = f"tuple.__new__({loop.constant('key_type', key_type)}, {key})"
        value = element.value if value_functions is None else f"[{', '.join(values)}]"
        self.write_output(loop, element._replace(value=loop.assign("value", f"({key}, {value})")))

    def _precombine_of(self, value_count: int) -> PrecombineOperation | None:
        """Returns the one consumer, if it has a CombineFn for each of this many values."""
        match self._consumers.get(0):
            case [PrecombineOperation(inlined=combine_fns.Tuple() as fns) as precombine]:
                return precombine if len(fns.parts) == value_count else None
        return None


def _tuple_of(expressions: Sequence[str]) -> str:
    return f"({''.join(f'{expression}, ' for expression in expressions)})"
