"""Finds the user's function inside the lambda in which `Map`, `Filter` and their like wrap it.

A wrapper is recognised by its bytecode, which must equal that of a pattern here. So if a release of
Beam changes a wrapper, it is only called as it stands, like any other function.
"""

import enum
import inspect
import types
from typing import Any, NamedTuple


class Result(enum.Enum):
    """What a step does with the result of its function."""

    OUTPUT = enum.auto()
    OUTPUT_EACH = enum.auto()
    FILTER = enum.auto()


class Callee(NamedTuple):
    """What a loop calls. If `unpacks` is set, the first argument stands for its items."""

    function: Any
    result: Result
    unpacks: bool = False


def _shape_of(function: Any) -> tuple[object, ...]:
    code = function.__code__
    return (
        code.co_code,
        code.co_consts,
        code.co_names,
        code.co_argcount,
        code.co_kwonlyargcount,
        code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS),
        code.co_freevars,
    )


def _patterns(fn: Any) -> list[tuple[tuple[object, ...], Result, bool]]:
    patterns = (
        (lambda x: [fn(x)], Result.OUTPUT, False),
        (lambda x, *a, **k: [fn(x, *a, **k)], Result.OUTPUT, False),
        (lambda x: [fn(*x)], Result.OUTPUT, True),
        (lambda x, *a, **k: [fn(*(tuple(x) + a), **k)], Result.OUTPUT, True),
        (lambda x: fn(*tuple(x)), Result.OUTPUT_EACH, True),
        (lambda x, *a, **k: fn(*(tuple(x) + a), **k), Result.OUTPUT_EACH, True),
        (lambda x, *a, **k: [x] if fn(x, *a, **k) else [], Result.FILTER, False),
    )
    return [(_shape_of(pattern), result, unpacks) for pattern, result, unpacks in patterns]


_PATTERNS = _patterns(None)


def unwrap(process: Any, positional_count: int, has_keywords: bool) -> Callee:
    """Returns what to call in place of a DoFn's `process`, which is to get such arguments."""
    if type(process) is types.FunctionType and process.__defaults__ is None:
        takes_any = process.__code__.co_flags & inspect.CO_VARARGS
        # With arguments that the wrapper does not take, the call must fail as it does in Beam.
        if positional_count >= 1 and (takes_any or (positional_count == 1 and not has_keywords)):
            shape = _shape_of(process)
            for pattern, result, unpacks in _PATTERNS:
                if shape == pattern and process.__closure__:
                    return Callee(process.__closure__[0].cell_contents, result, unpacks)
    return Callee(process, Result.OUTPUT_EACH)
