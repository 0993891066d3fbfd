"""Describes a function of a row as a tree, which the job server's class Scope translates.

A tree is a list of an operator and its operands. Only the job server knows the fields' real types,
so it is the one to decide whether the engine gives Python's result.
"""

import ast
import itertools
import math
from typing import Any

from streambox._compiled import row_functions

Tree = list[Any]

_MAX_DEPTH = 30
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod)


class NotNativeError(Exception):
    """Says why a transform has to run in Python, in a clause that follows "since"."""


def describe(function: Any) -> Tree:
    if (field := row_functions.field_read_by(function)) is not None:
        return ["Field", field]
    if (found := row_functions.expression_of(function)) is not None:
        return _describe(*found, depth=0)
    if getattr(function, "__qualname__", "") == "_as_callable.<locals>.checking_func":
        raise NotNativeError("it checks an output_type")
    raise NotNativeError("it calls a Python function")


def _describe(node: ast.expr, fields: set[str], depth: int) -> Tree:
    if depth > _MAX_DEPTH:
        raise NotNativeError("an expression is too large for the engine")

    def each(*operands: ast.expr) -> list[Tree]:
        return [_describe(operand, fields, depth + 1) for operand in operands]

    def compare(left: ast.expr, operator: ast.cmpop, right: ast.expr) -> Tree:
        match operator, right:
            case ast.Eq() | ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE(), _:
                return [type(operator).__name__, *each(left, right)]
            case ast.Is(), ast.Constant(value=None):
                return compare(left, ast.Eq(), right)
            case ast.In(), ast.Tuple(elts=items) | ast.List(elts=items) | ast.Set(elts=items) if (
                items and all(map(_is_constant, items))
            ):
                return _junction("Or", [compare(left, ast.Eq(), item) for item in items])
            case ast.NotEq(), _:
                return ["Not", compare(left, ast.Eq(), right)]
            case ast.IsNot(), _:
                return ["Not", compare(left, ast.Is(), right)]
            case ast.NotIn(), _:
                return ["Not", compare(left, ast.In(), right)]
        raise _unknown(node)

    match node:
        case ast.Name(id=name) if name in fields:
            return ["Field", name]
        # YAML removes the blank lines and comments from its source, even those inside a string.
        case ast.Constant(value=value) if _is_portable(value) and node.lineno == node.end_lineno:
            return ["Constant", value]
        case ast.UnaryOp(op=ast.Not() | ast.USub() as unary, operand=operand):
            return [type(unary).__name__, *each(operand)]
        case ast.BinOp(left=left, op=binary, right=right) if isinstance(binary, _ARITHMETIC):
            return [type(binary).__name__, *each(left, right)]
        case ast.BoolOp(op=junction, values=operands):
            return [type(junction).__name__, *each(*operands)]
        case ast.IfExp(test=test, body=body, orelse=orelse):
            return ["IfExp", *each(test, body, orelse)]
        case ast.Compare(left=first, ops=operators, comparators=rest):
            pairs = zip(itertools.pairwise([first, *rest]), operators, strict=True)
            return _junction("And", [compare(a, operator, b) for (a, b), operator in pairs])
    raise _unknown(node)


def _junction(operator: str, conditions: list[Tree]) -> Tree:
    return conditions[0] if len(conditions) == 1 else ["Bool", [operator, *conditions]]


def _is_constant(node: ast.expr) -> bool:
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)


def _is_portable(constant: object) -> bool:
    """Whether JSON and UTF-8 can hold the constant."""
    if isinstance(constant, float):
        return math.isfinite(constant)
    if isinstance(constant, str):
        return not any("\ud800" <= character <= "\udfff" for character in constant)
    return constant is None or (isinstance(constant, int) and constant < 2**63)


def _unknown(node: ast.expr) -> NotNativeError:
    return NotNativeError(f"the engine cannot compute {ast.unparse(node)}")
