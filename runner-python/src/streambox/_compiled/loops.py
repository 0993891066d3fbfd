"""Builds the source of one loop, a line at a time, and compiles it.

For a FlatMap and then a Filter, the loop is much like this:

    def loop(values, timestamp, windows, pane):
        for value_1 in values:
            for value_2 in split_3(value_1):
                if not is_long_4(value_2):
                    continue
                process_5(windowed(value_2, timestamp, windows, pane))

Each step's lines end with those of the next, so `continue` always drops the current element.
"""

import contextlib
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import FrameType
from typing import Any, NamedTuple

from apache_beam.runners.worker.operations import Operation

from streambox._compiled import failures

# A loop takes values, and the timestamp in microseconds, the windows and the pane that they share.
LoopFunction = Callable[[Iterable[Any], int, Sequence[Any], Any], None]

_FILE_NAME = "<streambox loop>"
# The global variable of a loop that lists the step of each of its lines.
_STEPS = "__steps__"
# Python allows 20 nested blocks, and the step that is inlined last may open a few more.
_MAX_INLINING_DEPTH = 12
# Each step writes the next from within its own call, and Python limits recursion too.
_MAX_INLINED_STEPS = 50


class Element(NamedTuple):
    """The names of the variables that hold an element.

    A step may assign to the last three, since the enclosing `for` sets them again for its next
    element. It puts its output in a new variable.
    """

    value: str
    timestamp: str
    windows: str
    pane: str

    @property
    def metadata(self) -> str:
        return f"{self.timestamp}, {self.windows}, {self.pane}"


class Loop:
    """A loop that is being written. Only one thread may use it.

    Its source holds only names that it has made. Whatever comes from the user is a constant.
    """

    def __init__(self, first_step: Operation) -> None:
        self._numbers = itertools.count(1)
        self._lines: list[str] = []
        self._steps: list[Operation] = []
        self._globals: dict[str, Any] = {_STEPS: self._steps}
        self._step = first_step
        self._inlined_steps = 0
        self._depth = 0

    def variable(self, stem: str) -> str:
        """Returns a name that nothing else in the loop has."""
        return f"{stem}_{next(self._numbers)}"

    def constant(self, stem: str, value: object) -> str:
        """Returns a name by which the loop can refer to the object."""
        name = self.variable(stem)
        self._globals[name] = value
        return name

    def other_loop(self, get_loop: Callable[[], LoopFunction]) -> str:
        """Returns a name for another loop, which is not asked for until it is first called.

        To compile it now would recurse through all the later steps of the stage.
        """

        def call_first(*arguments: Any) -> None:
            other = self._globals[name] = get_loop()
            other(*arguments)

        name = self.constant("loop", call_first)
        return name

    def line(self, text: str) -> None:
        self._lines.append("    " * self._depth + text)
        self._steps.append(self._step)

    def assign(self, stem: str, expression: str) -> str:
        """Evaluates the expression into a new variable, and returns its name."""
        name = self.variable(stem)
        self.line(f"{name} = {expression}")
        return name

    @contextlib.contextmanager
    def block(self, header: str) -> Iterator[None]:
        self.line(f"{header}:")
        self._depth += 1
        yield
        self._depth -= 1

    @contextlib.contextmanager
    def each(self, field: str, iterable: str, element: Element) -> Iterator[Element]:
        """Loops over copies of the element, in which `field` takes each value of the iterable."""
        copy = Element(*map(self.variable, Element._fields))
        with self.block(f"for {getattr(copy, field)} in {iterable}"):
            for name, target, source in zip(Element._fields, copy, element, strict=True):
                if name != field:
                    self.line(f"{target} = {source}")
            yield copy

    @contextlib.contextmanager
    def lines_of(self, step: Operation) -> Iterator[None]:
        """Gives the step the metrics and failures of the lines that are written meanwhile."""
        outer, self._step = self._step, step
        self._inlined_steps += 1
        yield
        self._step = outer

    def can_inline(self) -> bool:
        return self._depth < _MAX_INLINING_DEPTH and self._inlined_steps < _MAX_INLINED_STEPS

    def compile(self, write_body: Callable[["Loop", Element], None]) -> LoopFunction:
        """Returns the function that runs the lines of `write_body` for each of its values."""
        given = Element("values", "timestamp", "windows", "pane")
        with self.block(f"def loop({', '.join(given)})"):
            with self.block("try"), self.each("value", given.value, given) as element:
                write_body(self, element)
            with self.block("except BaseException as error"):
                self.line(f"{self.constant('fail', self._fail)}(error)")
        exec(compile("\n".join(self._lines), _FILE_NAME, "exec"), self._globals)
        function: LoopFunction = self._globals["loop"]
        return function

    def _fail(self, error: BaseException) -> None:
        assert error.__traceback__ is not None
        step = self._steps[error.__traceback__.tb_lineno - 1]
        failures.raise_in_step(error, step.name_context.logging_name())


def running_step() -> Operation | None:
    """Returns the step whose line the innermost loop of this thread is at.

    Asking the stack costs nothing until some step wants to know, unlike noting each change of step.
    """
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and _STEPS not in frame.f_globals:
        frame = frame.f_back
    return None if frame is None else frame.f_globals[_STEPS][frame.f_lineno - 1]
