"""Compiles the steps with which Beam's own transforms give each element its key.

Those transforms are `GroupBy`, `Count.PerElement`, `Distinct` and `CombineGlobally`. A loop reads
the fields itself, and gives a pre-combine the key and the value without making a pair of them.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from apache_beam.transforms import combiners, core, util
from apache_beam.transforms.core import _dynamic_named_tuple

from streambox._compiled import closures, combine_fns, row_functions, wrappers
from streambox._compiled.loops import Element, Loop
from streambox._compiled.operations import CompiledOperation
from streambox._compiled.precombine import PrecombineOperation


class Projection(NamedTuple):
    """The functions that give an element's key and value.

    Without a `key_type`, the key is the result of the one function. `value` is a function, or a
    list of them if the value is a list of their results.
    """

    keys: Sequence[Any]
    key_type: type | None
    value: Any


def _itself(element: Any) -> Any:
    return element


def _none(element: Any) -> None:
    return None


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
        "pair": lambda x: (x, None),
    }


_PATTERNS = _patterns()
_MODULES = core.__name__, combiners.__name__, util.__name__


def _open(function: Any, pattern: str) -> dict[str, Any] | None:
    """Returns the variables of one of Beam's lambdas, or None if the function is not that one."""
    if getattr(function, "__module__", None) not in _MODULES:
        return None
    return closures.match(function, _PATTERNS[pattern])


def projection_of(dofn: Any) -> Projection | None:
    """Returns what the DoFn computes, or None unless it is one of those steps."""
    if type(dofn) is core._KeyWithNone:
        return Projection([_none], None, _itself)
    if type(dofn) is not core.CallableWrapperDoFn:
        return None
    callee = wrappers.unwrap(dofn.process, 1, has_keywords=False)
    if callee.result is not wrappers.Result.OUTPUT or callee.unpacks:
        return None
    if _open(callee.function, "pair") is not None:
        return Projection([_itself], None, _none)
    if (found := _open(callee.function, "group_by")) and type(found["self"]) is core.GroupBy:
        key_function = found["self"]._key_func()
        return _with_tuple_keys(key_function, _itself) or Projection([key_function], None, _itself)
    if (found := _open(callee.function, "aggregate")) and (
        values := _open(found["value_func"], "values")
    ):
        return _with_tuple_keys(found["key_func"], values["value_exprs"])
    return None


def _with_tuple_keys(key_function: Any, value: Any) -> Projection | None:
    if not ((key := _open(key_function, "key")) and (made := _open(key["key_type"], "key_type"))):
        return None
    try:
        key_type = _dynamic_named_tuple("Key", made["field_names"])
    except ValueError:
        # Beam reports a name that a tuple cannot have only if an element comes.
        return None
    return Projection(key["key_exprs"], key_type, value)


class ProjectionOperation(CompiledOperation):
    def __init__(
        self, name: Any, spec: Any, counters: Any, sampler: Any, projection: Projection
    ) -> None:
        super().__init__(name, spec, counters, sampler)
        self._projection = projection

    def write(self, loop: Loop, element: Element) -> None:
        key_functions, key_type, value_function = self._projection
        fields = [_expression_for(loop, function, element) for function in key_functions]
        key = loop.assign("key", fields[0] if key_type is None else _tuple_of(fields))
        is_list = isinstance(value_function, list)
        values = [
            loop.assign("input", _expression_for(loop, function, element))
            for function in (value_function if is_list else [value_function])
        ]
        match self._consumers.get(0):
            case [PrecombineOperation() as precombine] if key_type is None:
                with loop.lines_of(precombine):
                    precombine.write_add(loop, element, key, values[0])
            case [PrecombineOperation(inlined=combine_fns.Tuple()) as precombine] if is_list:
                # Plain tuples hash and compare as named ones do, so only a table's keys need names.
                precombine.key_type = key_type
                with loop.lines_of(precombine):
                    precombine.write_add_each(loop, element, key, values)
            case _:
                if key_type is not None:
                    key = f"tuple.__new__({loop.constant('key_type', key_type)}, {key})"
                value = f"[{', '.join(values)}]" if is_list else values[0]
                output = loop.assign("value", f"({key}, {value})")
                self.write_output(loop, element._replace(value=output))


def _expression_for(loop: Loop, function: Any, element: Element) -> str:
    if function is _itself:
        return element.value
    if function is _none:
        return "None"
    return row_functions.write_call(loop, function, element.value)


def _tuple_of(expressions: Sequence[str]) -> str:
    return f"({''.join(f'{expression}, ' for expression in expressions)})"
