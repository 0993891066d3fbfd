"""Usage: plain_loops.py WORKLOAD FOLDER

The programs of job.py as one would write them without Beam. Their output is the right answer.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

RECORDS_A_CLAIM = 1000
CLAIMS_A_WINDOW = 100


def wordcount(paths: list[Path]) -> Iterator[str]:
    counts: dict[str, int] = defaultdict(int)
    for path in paths:
        with path.open() as file:
            for line in file:
                for word in line.split():
                    counts[word] += 1
    return (f"{word} {count}" for word, count in counts.items())


def windowed_sum(paths: list[Path]) -> Iterator[str]:
    totals: dict[tuple[int, str], int] = defaultdict(int)
    for path in paths:
        with path.open() as file:
            for line in file:
                event = json.loads(line)
                if event["type"] == "purchase":
                    totals[event["time"] // 60 * 60, event["item"]] += event["amount"]
    return (f"{start} {item} {total}" for (start, item), total in totals.items())


def rows(paths: list[Path]) -> Iterator[str]:
    groups: dict[tuple[str, str], list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    for path in paths:
        with path.open() as file:
            for line in file:
                store, product, quantity, cents = line.split(",")
                price = int(cents)
                group = groups[store, product]
                group[0] += int(quantity)
                group[1] = max(group[1], price)
                group[2] += price
                group[3] += 1
    for (store, product), (units, highest, total, count) in groups.items():
        yield f"{store} {product} {units} {highest} {total / count:.2f}"


def stateful(paths: list[Path]) -> Iterator[str]:
    visits: dict[str, int] = defaultdict(int)
    for path in paths:
        with path.open() as file:
            for line in file:
                user, _ = line.split(",")
                visits[user] += 1
                if visits[user] % 10 == 0:
                    yield f"{user} {visits[user]}"


def streamed_record(index: int) -> tuple[int, int]:
    """Returns one of 1,000 keys, and a value. The other constants only scatter the keys."""
    return index * 2654435761 % 1_000_003 % 1000, index % 97


def combine(paths: list[Path]) -> Iterator[str]:
    claims = sum(int(path.read_text()) // RECORDS_A_CLAIM for path in paths)
    totals: dict[tuple[int, int], int] = defaultdict(int)
    for index in range(claims * RECORDS_A_CLAIM):
        key, value = streamed_record(index)
        totals[index // (RECORDS_A_CLAIM * CLAIMS_A_WINDOW), key] += value
    return (f"{start} {key} {total}" for (start, key), total in totals.items())


_LOOPS = {
    "wordcount": wordcount,
    "json": windowed_sum,
    "rows": rows,
    "stateful": stateful,
    "combine": combine,
}


def main(workload: str, folder: str) -> None:
    with Path(folder, "out-0").open("w") as output:
        for line in _LOOPS[workload](sorted(Path(folder).glob("in-*"))):
            output.write(line + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
