"""The state that a compiled DoFn is given for one work item, which is a key and window in a bundle.

These store the same bytes as Beam's own classes, and share objects with user code as those do. A
value is encoded only when the bundle ends, so what is done to it after it is written is stored too.
A stored value is decoded anew for each read, so what is done to that is lost unless it is written.
Only the operation's thread may use any of these objects.
"""

import copy
import heapq
import operator
import random
import struct
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from apache_beam.coders import coders
from apache_beam.portability.api import beam_fn_api_pb2 as fn_api
from apache_beam.runners.worker.bundle_processor import _ConcatIterable
from apache_beam.transforms import userstate
from apache_beam.utils.timestamp import Timestamp
from sortedcontainers import SortedKeyList

from streambox._compiled.state_channel import Change, StateChannel

# An ordered list's sort keys are microseconds, from the first of these up to the second.
_ALL_SORT_KEYS = (-(1 << 63), (1 << 63) - 1)
_SORT_KEYS = struct.Struct("<qq")
# A large set or accumulator is added to without being read. So that duplicates and accumulators do
# not pile up, it is instead read and rewritten in this share of the bundles that add to it.
_COMPACTION_PROBABILITY = 1 / 8
# This leaves alone the sequence of a DoFn that has seeded the module's own generator.
_RANDOM = random.SystemRandom()


class WorkItem(NamedTuple):
    number: int
    key: Any
    window: Any


class StateContext(NamedTuple):
    """What all the variables of one stateful step have in common."""

    channel: StateChannel
    transform_id: str
    key_coder: Any
    window_coder: Any


class Declaration:
    """One of a DoFn's state variables, over all its work items."""

    def __init__(self, context: StateContext, number: int, spec: userstate.StateSpec) -> None:
        self.channel = context.channel
        self.number = number
        self._context = context
        self._spec = spec
        self.variable_type = next(
            variable_type for kind, variable_type in _TYPES.items() if isinstance(spec, kind)
        )
        coder = spec.coder
        if self.variable_type is OrderedListState:
            coder = coders.TupleCoder([coders.VarIntCoder(), coders.LengthPrefixCoder(coder)])
        self.coder = coder.get_impl()
        self._combine_fn: Any = None
        # A DoFn often reads a variable for each record, so the last read's first page is kept.
        self._last_read: tuple[fn_api.StateKey, tuple[bytes, bytes]] | None = None

    def combine_fn(self) -> Any:
        """Returns the CombineFn of a combining variable, which is set up once for each bundle."""
        if self._combine_fn is None:
            self._combine_fn = copy.deepcopy(self._spec.combine_fn)
            self._combine_fn.setup()
        return self._combine_fn

    def end_bundle(self) -> None:
        self._last_read = None
        combine_fn, self._combine_fn = self._combine_fn, None
        if combine_fn is not None:
            combine_fn.teardown()

    def state_key(
        self, work_item: WorkItem, sort_keys: tuple[int, int] | None = None
    ) -> fn_api.StateKey:
        """Returns the Fn API's name for a bag, or for a range of an ordered list."""
        name = {
            "transform_id": self._context.transform_id,
            "user_state_id": self._spec.name,
            "window": self._context.window_coder.encode(work_item.window),
            "key": self._context.key_coder.encode_nested(work_item.key),
        }
        if sort_keys is None:
            return fn_api.StateKey(bag_user_state=name)
        first, limit = sort_keys
        return fn_api.StateKey(
            ordered_list_user_state={**name, "range": {"start": first, "end": limit}}
        )

    def read(self, key: fn_api.StateKey) -> Iterator[Any]:
        """Yields stored values, which are fetched a page at a time."""
        if self._last_read is None or self._last_read[0] != key:
            self._last_read = key, self.channel.read_page(key)
        page, token = self._last_read[1]
        yield from self.coder.decode_all(page)
        while token:
            page, token = self.channel.read_page(key, token)
            yield from self.coder.decode_all(page)


class _PagedValues:
    """Values that were not inlined. Each iteration fetches them again, and none does until then."""

    def __init__(self, declaration: Declaration, key: fn_api.StateKey) -> None:
        self._declaration = declaration
        self._key = key

    def __iter__(self) -> Iterator[Any]:
        return self._declaration.read(self._key)

    def __reduce__(self) -> tuple[type, tuple[list[Any]]]:
        return list, (list(self),)


class Variable:
    """One variable of one work item. `inlined` is None if its values must be asked for."""

    # Whether the stored values are to be replaced.
    _is_cleared = False

    def __init__(
        self, declaration: Declaration, work_item: WorkItem, inlined: bytes | None
    ) -> None:
        self._declaration = declaration
        self._work_item = work_item
        self._inlined = inlined

    def write_changes(self) -> None:
        """Gives the channel what has changed. This is called once, as the bundle ends."""
        raise NotImplementedError

    def commit(self) -> None:
        """Does nothing. Beam's interface has this, but changes take effect with their bundle."""

    def _stored(self, sort_keys: tuple[int, int] | None = None) -> Iterable[Any]:
        """Returns the stored values. An inlined ordered list is returned whole, for any range."""
        declaration = self._declaration
        if self._is_cleared:
            return []
        if self._inlined is None:
            return _PagedValues(declaration, declaration.state_key(self._work_item, sort_keys))
        return list(declaration.coder.decode_all(self._inlined))

    def _should_compact(self) -> bool:
        return self._inlined is not None or _RANDOM.random() < _COMPACTION_PROBABILITY

    def _write(self, values: Iterable[Any], kind: Change | None = None) -> None:
        declaration = self._declaration
        if kind is None:
            kind = Change.REPLACE if self._is_cleared else Change.APPEND
        declaration.channel.write_values(
            kind, self._work_item.number, declaration.number, declaration.coder, values
        )


class ReadModifyWriteState(Variable, userstate.ReadModifyWriteRuntimeState):
    # The value that was written, if the variable has not been cleared since.
    _written: tuple[Any, ...] = ()

    def read(self) -> Any:
        if self._written:
            return self._written[0]
        if self._inlined and not self._is_cleared:
            return self._declaration.coder.decode_nested(self._inlined)
        return next(iter(self._stored()), None)

    def write(self, value: Any) -> None:
        self._written = (value,)

    def clear(self) -> None:
        self._written = ()
        self._is_cleared = True

    def write_changes(self) -> None:
        if self._written or self._is_cleared:
            self._write(self._written, Change.REPLACE)


class BagState(Variable, userstate.BagRuntimeState):
    def __init__(
        self, declaration: Declaration, work_item: WorkItem, inlined: bytes | None
    ) -> None:
        super().__init__(declaration, work_item, inlined)
        self._added: list[Any] = []

    def read(self) -> Iterable[Any]:
        values: Iterable[Any] = _ConcatIterable(self._stored(), self._added)
        return values

    def add(self, value: Any) -> None:
        self._added.append(value)

    def clear(self) -> None:
        # The result of an earlier read keeps the old list.
        self._added = []
        self._is_cleared = True

    def write_changes(self) -> None:
        if self._added or self._is_cleared:
            self._write(self._added)


class SetState(Variable, userstate.SetRuntimeState):
    """A set is stored as a bag, which may have duplicates."""

    def __init__(
        self, declaration: Declaration, work_item: WorkItem, inlined: bytes | None
    ) -> None:
        super().__init__(declaration, work_item, inlined)
        self._added: set[Any] = set()

    def read(self) -> set[Any]:
        return {*self._stored(), *self._added}

    def add(self, value: Any) -> None:
        self._added.add(value)

    def clear(self) -> None:
        self._added = set()
        self._is_cleared = True

    def write_changes(self) -> None:
        if self._added and self._should_compact():
            self._write(self.read(), Change.REPLACE)
        elif self._added or self._is_cleared:
            self._write(self._added)


class CombiningState(Variable, userstate.CombiningValueRuntimeState):
    """A combining variable is stored as a bag of accumulators."""

    # Whether inputs may be added to the last accumulator. One that has been read may be a part of
    # the output that was extracted from it, and so is left as it is.
    _is_open = False

    def __init__(
        self, declaration: Declaration, work_item: WorkItem, inlined: bytes | None
    ) -> None:
        super().__init__(declaration, work_item, inlined)
        self._fn = declaration.combine_fn()
        self._accumulators: list[Any] = []

    def read(self) -> Any:
        self._merge()
        return self._fn.extract_output(self._accumulators[0])

    def add(self, value: Any) -> None:
        accumulators = self._accumulators
        if self._is_open:
            accumulators[-1] = self._fn.add_input(accumulators[-1], value)
        else:
            accumulators.append(self._fn.add_input(self._fn.create_accumulator(), value))
            self._is_open = True

    def clear(self) -> None:
        self._accumulators = []
        self._is_open = False
        self._is_cleared = True

    def _merge(self) -> None:
        accumulators = self._accumulators
        if not self._is_cleared:
            accumulators = [*self._stored(), *accumulators]
        self._accumulators = [self._fn.merge_accumulators(accumulators)]
        self._is_open = False
        self._is_cleared = True

    def write_changes(self) -> None:
        # Stored accumulators that have not been read are merged with the new ones.
        has_unread = not self._is_cleared and self._inlined != b""
        if self._accumulators and has_unread and self._should_compact():
            self._merge()
        if self._accumulators or self._is_cleared:
            self._write(self._accumulators)


class OrderedListState(Variable, userstate.OrderedListRuntimeState):
    """Values with the same timestamp are read in the order in which they were added."""

    def __init__(
        self, declaration: Declaration, work_item: WorkItem, inlined: bytes | None
    ) -> None:
        super().__init__(declaration, work_item, inlined)
        self._added = SortedKeyList(key=_sort_key_of)
        # The ranges of sort keys whose stored values are erased. They do not touch each other.
        self._erased: tuple[range, ...] = ()

    def add(self, value: tuple[Timestamp, Any]) -> None:
        timestamp, item = value
        if not _ALL_SORT_KEYS[0] <= timestamp.micros < _ALL_SORT_KEYS[1]:
            raise ValueError(f"key value {timestamp.micros} is out of range")
        self._added.add((timestamp.micros, item))

    def read(self) -> Iterable[tuple[Timestamp, Any]]:
        return self._read(*_ALL_SORT_KEYS)

    def read_range(
        self, min_timestamp: Timestamp, limit_timestamp: Timestamp
    ) -> Iterable[tuple[Timestamp, Any]]:
        return self._read(min_timestamp.micros, limit_timestamp.micros)

    def _read(self, first: int, limit: int) -> Iterable[tuple[Timestamp, Any]]:
        """Returns an iterator that later changes do not affect."""
        erased = self._erased
        stored = (
            entry
            for entry in self._stored((first, limit))
            if first <= entry[0] < limit and not any(entry[0] in keys for keys in erased)
        )
        added = list(self._added.irange_key(first, limit, inclusive=(True, False)))
        merged = heapq.merge(stored, added, key=_sort_key_of)
        return ((Timestamp(micros=micros), item) for micros, item in merged)

    def clear(self) -> None:
        self._erase(*_ALL_SORT_KEYS)
        self._is_cleared = True

    def clear_range(self, min_timestamp: Timestamp, limit_timestamp: Timestamp) -> None:
        self._erase(min_timestamp.micros, limit_timestamp.micros)

    def _erase(self, first: int, limit: int) -> None:
        if first >= limit:
            return
        del self._added[self._added.bisect_key_left(first) : self._added.bisect_key_left(limit)]
        apart = []
        for keys in self._erased:
            if keys.stop < first or keys.start > limit:
                apart.append(keys)
            else:
                first, limit = min(first, keys.start), max(limit, keys.stop)
        self._erased = (*apart, range(first, limit))

    def write_changes(self) -> None:
        declaration = self._declaration
        for keys in self._erased:
            payload = _SORT_KEYS.pack(keys.start, keys.stop)
            declaration.channel.change(
                Change.ERASE_ORDERED, self._work_item.number, declaration.number, payload
            )
        if self._added:
            self._write(self._added, Change.APPEND_ORDERED)


_sort_key_of = operator.itemgetter(0)

_TYPES: dict[type, type[Variable]] = {
    userstate.ReadModifyWriteStateSpec: ReadModifyWriteState,
    userstate.BagStateSpec: BagState,
    userstate.SetStateSpec: SetState,
    userstate.CombiningValueStateSpec: CombiningState,
    userstate.OrderedListStateSpec: OrderedListState,
}
