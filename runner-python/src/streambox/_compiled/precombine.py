"""The first phase of a lifted combine, which folds a bundle's inputs into a table by key."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from apache_beam import CombineFn
from apache_beam.runners.worker.bundle_processor import BeamTransformFactory
from apache_beam.runners.worker.operations import Operation
from apache_beam.transforms.window import GlobalWindows

from streambox._compiled import combine_fns, operations
from streambox._compiled.combine_fns import Slot
from streambox._compiled.combine_phases import CombineFnOperation
from streambox._compiled.loops import Element, Loop, LoopFunction

# An operation's tables hold this many slots of a small CombineFn, or else this many keys, whose
# entries may be of any size. Beam's own operation has much the same limits.
_MAX_SMALL_SLOTS = 1_000_000
_MAX_KEYS = 100_000
# A window and its table take about as much memory as this many keys.
_KEYS_PER_TABLE = 4

_ABSENT = object()
_IN_GLOBAL_WINDOW = GlobalWindows.windowed_value(None)

# A table holds a key's one slot, or else a list of its slots. As in Beam's operation it is a dict,
# so keys that Python holds equal are one key, and an unhashable key is an error.
Table = dict[Any, Any]


class _Tables:
    """A table for each window. Its operation owns it, and gives it its thread."""

    __slots__ = ("_by_window", "_capacity", "_emit", "_open", "_room", "current", "windows")

    def __init__(self, capacity: int, emit: Callable[[Any, Table], None]) -> None:
        self._capacity = self._room = capacity
        self._emit = emit
        self._by_window: dict[Any, Table] = {}
        # The tables of the latest element, both by window and alone.
        self._open: list[tuple[Any, Table]] = []
        self.current: list[Table] = []
        # An element whose windows are this very object has the same tables.
        self.windows: object = None

    def open(self, windows: Sequence[Any]) -> None:
        self._open = [(window, self._table_of(window)) for window in windows]
        self.current = [table for _, table in self._open]
        # Whoever made a list may change it.
        self.windows = windows if type(windows) is tuple else None

    def _table_of(self, window: Any) -> Table:
        table = self._by_window.get(window)
        if table is None:
            table = self._by_window[window] = {}
            self._room -= _KEYS_PER_TABLE
        return table

    def count_key(self) -> None:
        self._room -= 1
        if self._room <= 0:
            self.flush()

    def flush(self) -> None:
        """Emits and empties the tables that have keys. A loop may go on using the current ones."""
        for window, table in self._by_window.items():
            if table:
                self._emit(window, table)
                table.clear()
        self._by_window = dict(self._open)
        self._room = self._capacity


class PrecombineOperation(CombineFnOperation):
    """Outputs each key with an accumulator, as the bundle ends or the tables fill up.

    An output has the last timestamp of its window. The job server leaves a pre-combine to Beam's
    harness if its panes take their elements' timestamps.
    """

    def __init__(
        self, name: Any, spec: Any, counters: Any, sampler: Any, fn: Any, ignores_windows: bool
    ) -> None:
        super().__init__(name, spec, counters, sampler, fn)
        self._ignores_windows = ignores_windows
        inlined = self.inlined
        self._tables = _Tables(
            _MAX_SMALL_SLOTS // inlined.slot_count if inlined.is_small else _MAX_KEYS, self._emit
        )
        if ignores_windows:
            self._tables.open(_IN_GLOBAL_WINDOW.windows)
        # A producer that gives plain tuples for keys sets this to the class of tuple that they are.
        # It does so as it writes its loop, so this is known only once a table has a key.
        self.key_type: type | None = None

    def finish(self) -> None:
        with self.scoped_loop_state:
            self._tables.flush()
        super().finish()

    def write(self, loop: Loop, element: Element) -> None:
        key, value = loop.variable("key"), loop.variable("input")
        loop.line(f"{key}, {value} = {element.value}")
        self.write_add(loop, element, key, value)

    def write_add(self, loop: Loop, element: Element, key: str, value: str) -> None:
        """Writes the lines that add an input to its key, both of which are variables."""
        inlined = self.inlined
        if not isinstance(inlined, combine_fns.Tuple):
            with self._lookup(loop, element, key, inlined.first(loop, value)) as slots:
                inlined.write_add(loop, slots, value)
        elif inlined.shares_input:
            self.write_add_each(loop, element, key, [value] * len(inlined.parts))
        else:
            items = [loop.variable("input") for _ in inlined.parts]
            self._write_unpacking(loop, element, key, value, items)
            self.write_add_each(loop, element, key, items)

    def _write_unpacking(
        self, loop: Loop, element: Element, key: str, value: str, items: Sequence[str]
    ) -> None:
        """Beam ignores an input's extra items, and drops the parts for which it has none."""
        count = len(items)
        with loop.block(f"if type({value}) not in (list, tuple) or len({value}) != {count}"):
            islice = loop.constant("islice", itertools.islice)
            loop.line(f"{value} = tuple({islice}({value}, {count}))")
            with loop.block(f"if len({value}) < {count}"):
                emit_alone = loop.constant("emit_alone", self._emit_alone)
                loop.line(f"{emit_alone}({key}, {value}, {element.windows})")
                loop.line("continue")
        loop.line(f"{', '.join(items)}, = {value}")

    def write_add_each(self, loop: Loop, element: Element, key: str, values: Sequence[str]) -> None:
        """Writes the lines that add each variable to its part of a tuple of CombineFns."""
        inlined = self.inlined
        assert isinstance(inlined, combine_fns.Tuple)
        with self._lookup(loop, element, key, inlined.first_of_each(loop, values)) as slots:
            inlined.write_add_each(loop, slots, values)

    @contextlib.contextmanager
    def _lookup(
        self, loop: Loop, element: Element, key: str, first: Sequence[str]
    ) -> Iterator[list[Slot]]:
        """Gives a new key the slots `first`. The caller writes the lines for any other key."""
        tables, absent = loop.constant("tables", self._tables), loop.constant("absent", _ABSENT)
        with contextlib.ExitStack() as blocks:
            if self._ignores_windows:
                table = loop.constant("table", self._tables.current[0])
            else:
                with loop.block(f"if {element.windows} is not {tables}.windows"):
                    loop.line(f"{tables}.open({element.windows})")
                table = loop.variable("table")
                blocks.enter_context(loop.block(f"for {table} in {tables}.current"))
            entry = loop.assign("entry", f"{table}.get({key}, {absent})")
            with loop.block(f"if {entry} is {absent}"):
                slots = first[0] if len(first) == 1 else f"[{', '.join(first)}]"
                loop.line(f"{table}[{key}] = {slots}")
                loop.line(f"{tables}.count_key()")
            with loop.block("else"):
                yield self._slots_of(entry, f"{table}[{key}]")

    def _slots_of(self, entry: str, target: str) -> list[Slot]:
        if self.inlined.slot_count == 1:
            return [Slot(entry, target)]
        return [Slot(f"{entry}[{i}]", f"{entry}[{i}]") for i in range(self.inlined.slot_count)]

    def _emit(self, window: Any, table: Table) -> None:
        self._entries_loop(table.items(), *self._metadata_of(window))

    def _emit_alone(self, key: Any, value: Any, windows: Sequence[Any]) -> None:
        fn = self.inlined.fn
        for window in _IN_GLOBAL_WINDOW.windows if self._ignores_windows else windows:
            accumulator = fn.compact(fn.add_input(fn.create_accumulator(), value))
            self._accumulators_loop([(key, accumulator)], *self._metadata_of(window))

    def _metadata_of(self, window: Any) -> tuple[int, Sequence[Any], Any]:
        timestamp = _IN_GLOBAL_WINDOW.timestamp if self._ignores_windows else window.max_timestamp()
        return timestamp.micros, (window,), _IN_GLOBAL_WINDOW.pane_info

    @functools.cached_property
    def _accumulators_loop(self) -> LoopFunction:
        return self.output_loop()

    @functools.cached_property
    def _entries_loop(self) -> LoopFunction:
        return Loop(self).compile(self._write_entry)

    def _write_entry(self, loop: Loop, element: Element) -> None:
        key, entry = loop.variable("key"), loop.variable("entry")
        loop.line(f"{key}, {entry} = {element.value}")
        if self.key_type is not None:
            key = f"tuple.__new__({loop.constant('key_type', self.key_type)}, {key})"
        accumulator = self.inlined.accumulator(loop, self._slots_of(entry, entry))
        output = loop.assign("value", f"({key}, {accumulator})")
        self.write_output(loop, element._replace(value=output))


def create(
    factory: BeamTransformFactory,
    transform_id: str,
    transform: Any,
    payload: Any,
    consumers: dict[str, list[Operation]],
) -> Operation:
    windowing = factory.get_input_windowing(transform)
    fn = CombineFn.from_runner_api(payload.combine_fn, factory.context)
    return operations.create_unary(
        PrecombineOperation, factory, transform_id, transform, consumers, fn, windowing.is_default()
    )
