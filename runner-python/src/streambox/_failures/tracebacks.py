"""Trims tracebacks to the user's frames, and rebuilds them in another process."""

import ast
import functools
import itertools
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, TracebackType
from typing import Any, NamedTuple

# The frames of these modules only pass elements and exceptions along.
_HARNESS_MODULES = (
    "apache_beam.runners.common",
    "apache_beam.runners.worker.",
    "concurrent.futures.",
    "streambox.",
)
_GENERATED_FILE_PREFIX = "<streambox"


def entries(first: TracebackType | None) -> Iterator[TracebackType]:
    """Yields a traceback's entries, from the outermost call inwards."""
    while first is not None:
        yield first
        first = first.tb_next


def original(error: BaseException) -> BaseException:
    """Returns the exception that Beam replaced in order to name its step, or else this one."""
    replaced = error.__context__
    if replaced is None or not getattr(error, "_tagged_with_step", False):
        return error
    # The replacement was given the traceback of the exception that it replaced.
    has_its_traceback = any(each is replaced.__traceback__ for each in entries(error.__traceback__))
    return replaced if has_its_traceback else error


def without_harness(caught: BaseException) -> BaseException:
    """Returns what user code raised. It and those before it in its chain are trimmed in place."""
    error = original(caught)
    seen = set()
    link: BaseException | None = error
    while link is not None and id(link) not in seen:
        seen.add(id(link))
        link.__traceback__ = _join(_users_entries(list(entries(link.__traceback__))))
        if link.__context__ is not None:
            link.__context__ = original(link.__context__)
        link = link.__context__ if link.__cause__ is None else link.__cause__
    return error


def _users_entries(whole: list[TracebackType]) -> list[TracebackType]:
    """Drops the calls that lead to user code. Without any, it keeps those of Beam's transforms."""
    outside_harness = [entry for entry in whole if not _is_in_harness(entry)]
    users = list(itertools.dropwhile(_is_in_beam, outside_harness))
    return users or outside_harness


def _module(entry: TracebackType) -> str:
    return str(entry.tb_frame.f_globals.get("__name__"))


def _is_in_harness(entry: TracebackType) -> bool:
    file = entry.tb_frame.f_code.co_filename
    return file.startswith(_GENERATED_FILE_PREFIX) or _module(entry).startswith(_HARNESS_MODULES)


def _is_in_beam(entry: TracebackType) -> bool:
    return _module(entry).startswith("apache_beam.")


def _join(kept: list[TracebackType]) -> TracebackType | None:
    joined = None
    for entry in reversed(kept):
        joined = TracebackType(joined, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return joined


class Location(NamedTuple):
    """What is printed of a traceback's entry. A column is -1 if it is not known."""

    file: str
    function: str
    first_line: int
    line: int
    end_line: int
    column: int
    end_column: int


def locations(first: TracebackType | None) -> list[Location]:
    return [_locate(entry) for entry in entries(first)]


def _locate(entry: TracebackType) -> Location:
    code = entry.tb_frame.f_code
    line = max(entry.tb_lineno or 0, 0)
    span: tuple[Any, ...] = (line, line, -1, -1)
    # Python 3.10 does not record columns.
    if hasattr(code, "co_positions") and entry.tb_lasti >= 0:
        found = next(itertools.islice(code.co_positions(), entry.tb_lasti // 2, None), None)
        if found is not None and None not in found and found[0] == line:
            span = found
    return Location(code.co_filename, code.co_name, code.co_firstlineno, *span)


def rebuild(places: Iterable[Location]) -> TracebackType | None:
    """Returns a real traceback, as debuggers and test runners need. Its frames have no locals."""
    raised = []
    for place in places:
        try:
            FunctionType(_code_that_raises_at(place), {})()
        except LookupError as error:
            raised.append(list(entries(error.__traceback__))[-1])
    return _join(raised)


@functools.lru_cache(maxsize=1024)
def _code_that_raises_at(place: Location) -> CodeType:
    module = ast.parse("def function(): raise LookupError")
    definition: Any = module.body[0]
    ast.increment_lineno(definition, place.first_line - 1)
    statement = definition.body[0]
    for node in (statement, statement.exc):
        node.lineno, node.end_lineno = place.line, place.end_line
        node.col_offset, node.end_col_offset = place.column, place.end_column
    constants = compile(module, place.file, "exec").co_consts
    code = next(constant for constant in constants if isinstance(constant, CodeType))
    return code.replace(co_name=place.function)
