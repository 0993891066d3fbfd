"""Finds the user's function inside the lambda in which `Map`, `Filter` and their like wrap it.

A wrapper is recognised by its bytecode, which must equal that of a pattern here. So if a release of
Beam changes a wrapper, it is only called as it stands, like any other function.
"""

import enum
import inspect
from typing import Any, NamedTuple

from streambox._compiled import closures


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


def _patterns(fn: Any = None) -> list[Callee]:
    """Returns Beam's wrappers, each with its meaning. They close over a variable of this name."""
    return [
        Callee(lambda x: [fn(x)], Result.OUTPUT),
        Callee(lambda x, *a, **k: [fn(x, *a, **k)], Result.OUTPUT),
        Callee(lambda x: [fn(*x)], Result.OUTPUT, unpacks=True),
        Callee(lambda x, *a, **k: [fn(*(tuple(x) + a), **k)], Result.OUTPUT, unpacks=True),
        Callee(lambda x: fn(*tuple(x)), Result.OUTPUT_EACH, unpacks=True),
        Callee(lambda x, *a, **k: fn(*(tuple(x) + a), **k), Result.OUTPUT_EACH, unpacks=True),
        Callee(lambda x, *a, **k: [x] if fn(x, *a, **k) else [], Result.FILTER),
    ]


_PATTERNS = _patterns()


def unwrap(process: Any, positional_count: int, has_keywords: bool) -> Callee:
    """Returns what to call in place of a DoFn's `process`, which is to get such arguments."""
    for pattern in _PATTERNS:
        if variables := closures.match(process, pattern.function):
            takes_any = process.__code__.co_flags & inspect.CO_VARARGS
            # With arguments that the wrapper does not take, the call must fail as it does in Beam.
            has_only_element = positional_count == 1 and not has_keywords
            if has_only_element or (takes_any and positional_count >= 1):
                return pattern._replace(function=variables["fn"])
    return Callee(process, Result.OUTPUT_EACH)
