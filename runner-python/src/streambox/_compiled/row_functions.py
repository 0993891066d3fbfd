"""Sees through the functions that Beam and its YAML make from a field's name or an expression."""

import ast
import sys
from typing import Any

from apache_beam.utils.python_callable import PythonCallableWithSource

from streambox._compiled import closures
from streambox._compiled.loops import Loop

# The parameter of the function that YAML writes around an expression.
_YAML_ROW = "__row__"


def _getters(expr: Any = None, fn_spec: Any = None) -> list[Any]:
    """Returns Beam's and YAML's lambdas. The parameters are named as the variables of those."""
    return [lambda x: getattr(x, expr), lambda row: getattr(row, fn_spec)]


_GETTERS = _getters()


def field_read_by(function: Any) -> str | None:
    """Returns the field's name, if the function of a row does nothing but return one field."""
    for pattern in _GETTERS:
        if variables := closures.match(function, pattern):
            (name,) = variables.values()
            return name if type(name) is str else None
    match expression_of(function):
        case ast.Name(id=name), fields if name in fields:
            return str(name)
    return None


def expression_of(function: Any) -> tuple[ast.expr, set[str]] | None:
    """Returns the expression that YAML made the function from, and its names that are fields."""
    if type(function) is not PythonCallableWithSource:
        return None
    try:
        statements = ast.parse(function.get_source()).body
    except SyntaxError:
        return None
    match statements:
        case [
            ast.FunctionDef(
                args=ast.arguments(args=[ast.arg(arg=row)]),
                body=[*reads, ast.Return(value=ast.expr() as expression)],
                decorator_list=[],
            )
        ] if row == _YAML_ROW:
            fields = {_field_assigned_by(read) for read in reads}
            if "" not in fields:
                return expression, fields
    return None


def _field_assigned_by(statement: ast.stmt) -> str:
    """Returns "name" for `name = __row__.name`, and an empty string for anything else."""
    match statement:
        case ast.Assign(
            targets=[ast.Name(id=name)], value=ast.Attribute(value=ast.Name(id=row), attr=field)
        ) if (row, field) == (_YAML_ROW, name):
            return name
    return ""


def unwrap(function: Any) -> Any:
    """Returns a function that does the same, without the wrapper that keeps its source."""
    return function._callable if type(function) is PythonCallableWithSource else function


def write_call(loop: Loop, function: Any, row: str) -> str:
    """Returns an expression for the function's result, given the variable that holds the row."""
    if (name := field_read_by(function)) is not None:
        return f"getattr({row}, {loop.constant('name', sys.intern(name))})"
    return f"{loop.constant('function', unwrap(function))}({row})"
