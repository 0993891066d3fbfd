"""The generated input of each workload, and its right answer, in plain Python."""

import itertools
import random
from collections import Counter
from pathlib import Path

RECORDS_A_WINDOW = 100_000
_KEYS = 1000
_VOCABULARY = 65_535
_WORDS_A_LINE = 10
_FILES = 8


def write_text(folder: Path, words: int) -> list[str]:
    """Writes made-up words with Zipf frequencies, and returns the lines that counting gives."""
    draw = random.Random(1)
    vocabulary = [f"w{rank:x}" for rank in range(_VOCABULARY)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))
    counts: Counter[str] = Counter()
    for file_number in range(_FILES):
        text = draw.choices(vocabulary, cum_weights=weights, k=words // _FILES)
        counts.update(text)
        lines = (" ".join(text[i : i + _WORDS_A_LINE]) for i in range(0, len(text), _WORDS_A_LINE))
        (folder / f"text-{file_number}").write_text("\n".join(lines))
    return sorted(f"{word} {count}" for word, count in counts.items())


def record(index: int) -> tuple[int, int]:
    """Returns a key and a value. The constants are arbitrary, and only scatter the keys."""
    return index * 2654435761 % 1_000_003 % _KEYS, index % 97


def window_sums(records: int) -> list[str]:
    sums: Counter[tuple[int, int]] = Counter()
    for index in range(records):
        key, value = record(index)
        sums[index // RECORDS_A_WINDOW, key] += value
    return sorted(f"{window} {key} {total}" for (window, key), total in sums.items())
