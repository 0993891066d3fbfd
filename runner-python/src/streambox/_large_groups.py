"""Lets user code treat a large group from a GroupByKey as a list.

A small group reaches user code as a list, but the runner sends a large group in pages. Beam's class
for such a group can only be iterated, but pipelines that were written on other runners take its
length, index it and sort it.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from apache_beam.coders import coder_impl


class LargeGroup:
    """The values of one key, which the harness fetches from the runner in pages.

    Each iteration fetches them again, until an operation such as indexing loads them all into
    memory.
    """

    def __init__(self, head: Iterable[Any], tail: Iterable[Any]) -> None:
        # The head came inside the element, and the tail is fetched from the runner.
        self._parts = head, tail
        self._length: int | None = None
        self._loaded: list[Any] | None = None

    def _read(self) -> Iterator[Any]:
        for part in self._parts:
            yield from part

    def _load(self) -> list[Any]:
        if self._loaded is None:
            self._loaded = list(self._read())
        return self._loaded

    def __iter__(self) -> Iterator[Any]:
        return self._read() if self._loaded is None else iter(self._loaded)

    def __bool__(self) -> bool:
        return any(True for _ in self)

    def __len__(self) -> int:
        if self._loaded is not None:
            return len(self._loaded)
        if self._length is None:
            self._length = sum(1 for _ in self._read())
        return self._length

    def __getitem__(self, index: Any) -> Any:
        return self._load()[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        self._load()[index] = value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(list, name):
            raise AttributeError(name)
        return getattr(self._load(), name)

    def __add__(self, other: Iterable[Any]) -> list[Any]:
        return [*self, *other]

    def __radd__(self, other: Iterable[Any]) -> list[Any]:
        return [*other, *self]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | LargeGroup) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))

    def __reduce__(self) -> tuple[type, tuple[list[Any]]]:
        return list, (list(self),)


def install() -> None:
    """Makes Beam's coders return a LargeGroup. A harness calls this before it decodes anything."""
    coder_impl._ConcatSequence = LargeGroup
    coder_impl.FastPrimitivesCoderImpl.register_iterable_like_type(LargeGroup)
