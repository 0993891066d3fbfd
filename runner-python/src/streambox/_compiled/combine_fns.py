"""Writes the lines with which a loop adds an input to a key's partial result.

A partial result is a few *slots*, each of which holds one object. Those of Beam's common CombineFns
are plain numbers, and become the CombineFn's own accumulator only when they leave the table. Lines
add with `+`, as Beam does, since `+=` would differ for a mutable value such as a NumPy array.
"""

import itertools
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from apache_beam import coders
from apache_beam.transforms import combiners, core

from streambox._compiled import closures
from streambox._compiled.loops import Loop

# From this release on, `sum` corrects for rounding, and so differs from repeated addition.
_SUM_IS_COMPENSATED = sys.version_info >= (3, 12)
_INLINED_METHODS = {"create_accumulator", "add_input", "merge_accumulators", "compact"}

# The job server's class PythonAnnotations reads these.
_COMBINE_FN = "streambox:combine_fn:v1"
_COMPENSATED_SUM = "streambox:compensated_sum:v1"
_NO_IDENTITY = "streambox:no_identity:v1"


class Slot(NamedTuple):
    """The expression that reads a slot, and the target that assigns to it."""

    value: str
    target: str


class Inlined:
    """A CombineFn, as lines of a loop. This class calls its methods, and so suits any of them."""

    slot_count = 1
    # Whether a table's entries are likely to be small, however many inputs are added to them.
    is_small = False
    # Whether the CombineFn has a result for no inputs.
    has_identity = True
    # What the job server's class PythonCombineFn calls the CombineFn, if it can merge for it.
    name: str | None = None

    def __init__(self, fn: Any) -> None:
        self.fn = fn

    def first(self, loop: Loop, value: str) -> list[str]:
        """Returns an expression for each slot, for a key whose first input this is."""
        create = loop.constant("create_accumulator", self.fn.create_accumulator)
        return [f"{loop.constant('add_input', self.fn.add_input)}({create}(), {value})"]

    def write_add(self, loop: Loop, slots: Sequence[Slot], value: str) -> None:
        add_input = loop.constant("add_input", self.fn.add_input)
        loop.line(f"{slots[0].target} = {add_input}({slots[0].value}, {value})")

    def accumulator(self, loop: Loop, slots: Sequence[Slot]) -> str:
        """Returns an expression for the compacted accumulator that the slots stand for."""
        return f"{loop.constant('compact', self.fn.compact)}({slots[0].value})"

    def merged(self, loop: Loop, accumulators: str) -> str:
        """Returns an expression for the accumulator that several merge into."""
        return f"{loop.constant('merge', self.fn.merge_accumulators)}({accumulators})"


class Count(Inlined):
    name = "count"
    is_small = True

    def first(self, loop: Loop, value: str) -> list[str]:
        return ["1"]

    def write_add(self, loop: Loop, slots: Sequence[Slot], value: str) -> None:
        loop.line(f"{slots[0].target} = {slots[0].value} + 1")

    def accumulator(self, loop: Loop, slots: Sequence[Slot]) -> str:
        return slots[0].value


class Mean(Inlined):
    name = "mean"
    slot_count = 2
    is_small = True

    def first(self, loop: Loop, value: str) -> list[str]:
        return [f"0 + {value}", "1"]

    def write_add(self, loop: Loop, slots: Sequence[Slot], value: str) -> None:
        total, count = slots
        loop.line(f"{total.target} = {total.value} + {value}")
        loop.line(f"{count.target} = {count.value} + 1")

    def accumulator(self, loop: Loop, slots: Sequence[Slot]) -> str:
        return f"({slots[0].value}, {slots[1].value})"


class Buffered(Inlined):
    """A function of an iterable. Its accumulator is a list, which it reduces from time to time."""

    def first(self, loop: Loop, value: str) -> list[str]:
        return [f"[{value}]"]

    def write_add(self, loop: Loop, slots: Sequence[Slot], value: str) -> None:
        buffer = slots[0]
        loop.line(f"{buffer.value}.append({value})")
        with loop.block(f"if len({buffer.value}) > {loop.constant('size', self.fn._buffer_size)}"):
            loop.line(f"{buffer.target} = [{loop.constant('reduce', self.fn._fn)}({buffer.value})]")


class _BuiltIn(Inlined):
    """`sum`, `min` or `max`, whose slot holds the function's result so far."""

    is_small = True

    def __init__(self, fn: Any) -> None:
        super().__init__(fn)
        self.name = fn._fn.__name__

    def accumulator(self, loop: Loop, slots: Sequence[Slot]) -> str:
        return f"[{slots[0].value}]"

    def merged(self, loop: Loop, accumulators: str) -> str:
        chain = loop.constant("chain", itertools.chain.from_iterable)
        return f"[{loop.constant('reduce', self.fn._fn)}({chain}({accumulators}))]"


class Sum(_BuiltIn):
    def first(self, loop: Loop, value: str) -> list[str]:
        return [f"0 + {value}"]

    def write_add(self, loop: Loop, slots: Sequence[Slot], value: str) -> None:
        loop.line(f"{slots[0].target} = {slots[0].value} + {value}")


class CompensatedSum(Buffered):
    name = "sum"
    is_small = True


class Extreme(_BuiltIn):
    """`min` or `max`. The operands are in their order, so ties and NaNs come out as in them."""

    has_identity = False

    def first(self, loop: Loop, value: str) -> list[str]:
        return [value]

    def write_add(self, loop: Loop, slots: Sequence[Slot], value: str) -> None:
        with loop.block(f"if {value} {'<' if self.fn._fn is min else '>'} {slots[0].value}"):
            loop.line(f"{slots[0].target} = {value}")


class Distinct(Inlined):
    """The function with which Beam's `Distinct` combines, whose result is always None.

    It does not count as small, since its keys are whole elements.
    """

    name = "distinct"

    def first(self, loop: Loop, value: str) -> list[str]:
        return ["None"]

    def write_add(self, loop: Loop, slots: Sequence[Slot], value: str) -> None:
        loop.line("pass")

    def accumulator(self, loop: Loop, slots: Sequence[Slot]) -> str:
        return "[None]"

    def merged(self, loop: Loop, accumulators: str) -> str:
        return "[None]"


class Top(Inlined):
    def __init__(self, fn: Any) -> None:
        super().__init__(fn)
        if fn._key is None and type(fn._n) is int:
            self.name = f"{'largest' if fn._compare is operator.lt else 'smallest'}{fn._n}"


class Tuple(Inlined):
    """Several CombineFns side by side, whose slots follow one another."""

    def __init__(self, fn: Any) -> None:
        super().__init__(fn)
        self.parts = [inline(part, is_part=True) for part in fn._combiners]
        self.slot_count = sum(part.slot_count for part in self.parts)
        self.is_small = all(part.is_small for part in self.parts)
        self.has_identity = all(part.has_identity for part in self.parts)
        if all(part.name for part in self.parts):
            self.name = " ".join(["tuple", *(str(part.name) for part in self.parts)])
        # Whether each part gets the whole input, and not its own item of the input.
        self.shares_input = type(fn) is combiners.SingleInputTupleCombineFn

    def first_of_each(self, loop: Loop, values: Sequence[str]) -> list[str]:
        pairs = zip(self.parts, values, strict=True)
        return [slot for part, value in pairs for slot in part.first(loop, value)]

    def write_add_each(self, loop: Loop, slots: Sequence[Slot], values: Sequence[str]) -> None:
        for (part, own), value in zip(self._with_slots(slots), values, strict=True):
            part.write_add(loop, own, value)

    def accumulator(self, loop: Loop, slots: Sequence[Slot]) -> str:
        accumulators = (part.accumulator(loop, own) for part, own in self._with_slots(slots))
        return f"[{', '.join(accumulators)}]"

    def _with_slots(self, slots: Sequence[Slot]) -> list[tuple[Inlined, list[Slot]]]:
        rest = iter(slots)
        return [(part, list(itertools.islice(rest, part.slot_count))) for part in self.parts]


def inline(fn: Any, is_part: bool = False) -> Inlined:
    """Recognises only Beam's own classes, with their own methods."""
    kind = type(fn)
    if _INLINED_METHODS & getattr(fn, "__dict__", {}).keys():
        return Inlined(fn)
    if kind is combiners.CountCombineFn:
        return Count(fn)
    if kind is combiners.MeanCombineFn:
        return Mean(fn)
    if kind is combiners.TopCombineFn:
        return Top(fn)
    if kind in (core.CallableWrapperCombineFn, core.NoSideInputsCallableWrapperCombineFn):
        return _class_for_callable(fn)(fn)
    if kind in (combiners.TupleCombineFn, combiners.SingleInputTupleCombineFn) and not is_part:
        return Tuple(fn) if fn._combiners else Inlined(fn)
    return Inlined(fn)


def annotations_of(transform: Any) -> dict[str, bytes]:
    """Returns what the job server needs to know of a combine's function, which may be nothing."""
    if type(transform) is not core.CombinePerKey or transform.args or transform.kwargs:
        return {}
    inlined = inline(transform.fn)
    annotations = {} if inlined.has_identity else {_NO_IDENTITY: b""}
    if inlined.name and type(inlined.fn.get_accumulator_coder()) is coders.FastPrimitivesCoder:
        annotations[_COMBINE_FN] = inlined.name.encode()
        if _SUM_IS_COMPENSATED:
            annotations[_COMPENSATED_SUM] = b""
    return annotations


def _class_for_callable(fn: Any) -> Callable[[Any], Inlined]:
    if fn._fn is sum:
        return CompensatedSum if _SUM_IS_COMPENSATED else Sum
    if fn._fn is min or fn._fn is max:
        return Extreme
    if closures.match(fn._fn, lambda values: None) is not None:
        return Distinct
    # With no room in its buffer, the function is applied even to a key's first input.
    return Buffered if fn._buffer_size >= 1 else Inlined
