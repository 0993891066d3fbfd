"""Reads the small state of a whole bundle at once, and returns the bundle's changes at once.

The Fn API would take several round trips for each key. The job server's class BatchedState is the
other end, and docs/dev/formats.md gives the encodings.
"""

import enum
import struct
from collections.abc import Iterable, Iterator
from typing import Any

from apache_beam.coders import coder_impl
from apache_beam.portability.api import beam_fn_api_pb2 as fn_api

_WORK_ITEMS = fn_api.StateKey(runner=fn_api.StateKey.Runner(key=b"work_items"))
# A work item's index, and how many records or timers it has.
_WORK_ITEM = struct.Struct("<II")
# The size of a variable's values, which is negative if they are too large to be inlined.
_SIZE = struct.Struct("<i")
# A change's kind, its work item's index, its variable's or timer family's number, and its size.
_CHANGE = struct.Struct("<BIHI")
_MAX_MESSAGE_BYTES = 1 << 20


class Change(enum.IntEnum):
    APPEND = 0
    REPLACE = 1
    APPEND_ORDERED = 2
    ERASE_ORDERED = 3
    SET_TIMER = 4
    CLEAR_TIMER = 5


class StateChannel:
    """One stateful step's use of the harness's state stream. Only its thread may use it.

    It goes past Beam's cache of state, which would not see the changes.
    """

    def __init__(self, state_handler: Any) -> None:
        self._handler = state_handler._underlying
        self._changes = bytearray()

    def read_page(self, key: fn_api.StateKey, token: bytes = b"") -> tuple[bytes, bytes]:
        """Returns some whole values, and the token of the next page, which is empty at the end."""
        page: tuple[bytes, bytes] = self._handler.get_raw(key, token)
        return page

    def work_items(self, variable_count: int) -> Iterator[tuple[int, int, list[bytes | None]]]:
        """Yields each work item's index, its number of records or timers, and its variables.

        A variable is its encoded values, or None if those must be asked for.
        """
        token = b""
        while True:
            page, token = self.read_page(_WORK_ITEMS, token)
            offset = 0
            while offset < len(page):
                index, count = _WORK_ITEM.unpack_from(page, offset)
                offset += _WORK_ITEM.size
                variables: list[bytes | None] = []
                for _ in range(variable_count):
                    (size,) = _SIZE.unpack_from(page, offset)
                    offset += _SIZE.size
                    if size < 0:
                        variables.append(None)
                    else:
                        variables.append(page[offset : offset + size])
                        offset += size
                yield index, count, variables
            if not token:
                return

    def change(self, kind: Change, work_item: int, number: int, payload: bytes) -> None:
        self._changes += _CHANGE.pack(kind, work_item, number, len(payload))
        self._changes += payload
        if len(self._changes) >= _MAX_MESSAGE_BYTES:
            self.flush()

    def write_values(
        self, kind: Change, work_item: int, number: int, coder: Any, values: Iterable[Any]
    ) -> None:
        """Appends the values or replaces others with them, in as many changes as they need."""
        out = coder_impl.create_OutputStream()
        for value in values:
            coder.encode_to_stream(value, out, True)
            if out.size() >= _MAX_MESSAGE_BYTES:
                self.change(kind, work_item, number, out.get())
                out._clear()
                kind = Change.APPEND if kind is Change.REPLACE else kind
        if out.size() or kind is Change.REPLACE:
            self.change(kind, work_item, number, out.get())

    def flush(self) -> None:
        """Sends the changes so far, and waits until the runner has them."""
        if self._changes:
            append = fn_api.StateAppendRequest(data=bytes(self._changes))
            self._changes.clear()
            self._handler._blocking_request(
                fn_api.StateRequest(state_key=_WORK_ITEMS, append=append)
            )
