"""Recognises the lambdas that Beam's transforms make, by their bytecode, and opens them."""

import inspect
import types
from typing import Any

_KINDS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR | inspect.CO_COROUTINE


def _shape_of(code: types.CodeType) -> tuple[object, ...]:
    """Returns what decides the code's behaviour, which its name and position do not."""
    # Python 3.10 keeps the qualified name of an inner function as a constant of the outer one.
    inner_names = tuple(f".{each.co_name}" for each in code.co_consts if inspect.iscode(each))
    constants = [
        _shape_of(each) if inspect.iscode(each) else repr(each)
        for each in code.co_consts
        if not (isinstance(each, str) and each.endswith(inner_names))
    ]
    return (
        code.co_code,
        constants,
        code.co_names,
        code.co_argcount,
        code.co_kwonlyargcount,
        code.co_flags & _KINDS,
        code.co_freevars,
    )


def match(function: Any, pattern: Any) -> dict[str, Any] | None:
    """Returns the variables that the function closes over, if its code is that of the pattern."""
    if type(function) is not types.FunctionType or (
        _shape_of(function.__code__) != _shape_of(pattern.__code__)
    ):
        return None
    values = (cell.cell_contents for cell in function.__closure__ or ())
    return dict(zip(function.__code__.co_freevars, values, strict=True))
