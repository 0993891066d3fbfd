"""The generated input of each workload. Its program is in job.py, and again in plain_loops.py."""

import json
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy

_FILES = 8
_VOCABULARY = 65_535
_WORDS_A_LINE = 10
_EVENTS_A_SECOND = 1000
_FIRST_SECOND = 1_700_000_040


def _text(draw: random.Random, records: range) -> Iterator[str]:
    """Yields lines of made-up words with Zipf frequencies. Each word is a record."""
    vocabulary = numpy.array([f"w{rank:x}" for rank in range(_VOCABULARY)], dtype=object)
    weights = 1 / numpy.arange(1, _VOCABULARY + 1)
    shape = len(records) // _WORDS_A_LINE, _WORDS_A_LINE
    generator = numpy.random.default_rng(draw.getrandbits(64))
    return map(" ".join, generator.choice(vocabulary, shape, p=weights / weights.sum()).tolist())


def _events(draw: random.Random, records: range) -> Iterator[str]:
    """Yields events as JSON, in order of time. Three in four are purchases, of 1,000 items."""
    for index in records:
        yield json.dumps(
            {
                "time": _FIRST_SECOND + index // _EVENTS_A_SECOND,
                "user": f"user{draw.randrange(100_000)}",
                "type": "purchase" if draw.random() < 0.75 else "view",
                "item": f"item{draw.randrange(1000)}",
                "amount": draw.randrange(1, 10_000),
            }
        )


def _sales(draw: random.Random, records: range) -> Iterator[str]:
    """Yields CSV: one of 50 stores, one of 200 products, a quantity and a price in cents."""
    for _ in records:
        store, product = draw.randrange(50), draw.randrange(200)
        yield f"store{store},product{product},{draw.randrange(1, 10)},{draw.randrange(1, 10_000)}"


def _visits(draw: random.Random, records: range) -> Iterator[str]:
    """Yields CSV: one of 10,000 users, and a page."""
    for _ in records:
        yield f"user{draw.randrange(10_000)},/page/{draw.randrange(1000)}"


def _partition(draw: random.Random, records: range) -> Iterator[str]:
    """Yields only the size of a partition, whose records the program generates."""
    yield str(len(records))


@dataclass(frozen=True)
class Workload:
    name: str
    lines: Callable[[random.Random, range], Iterator[str]]
    # A batch has as many records as take the FnApiRunner about a minute.
    records: int
    stateful: bool = False
    streaming: bool = False

    def write_input(self, folder: Path, records: int) -> None:
        draw = random.Random(1)
        size = records // _FILES
        for number in range(_FILES):
            lines = self.lines(draw, range(number * size, (number + 1) * size))
            with (folder / f"in-{number}").open("w") as file:
                file.writelines(f"{line}\n" for line in lines)


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("wordcount", _text, 26_000_000),
        Workload("json", _events, 1_500_000),
        Workload("rows", _sales, 3_400_000),
        Workload("stateful", _visits, 2_600_000, stateful=True),
        Workload("combine", _partition, 1_000_000, streaming=True),
    )
}
