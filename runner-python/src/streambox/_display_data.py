"""Adds display data to the sources and sinks that show none of their configuration.

The runner compares a pipeline's display data with the data that a checkpoint recorded, so that it
does not resume a job that had other input.
"""

import functools
import hashlib
import re
from typing import Any

import apache_beam as beam
from apache_beam.io import fileio
from apache_beam.options.value_provider import StaticValueProvider

from streambox import _graph


def add(pipeline: beam.Pipeline) -> None:
    for node in _graph.nodes(pipeline):
        if items := _items_of(node.transform):
            node.transform.display_data = functools.partial(dict, items)


def _items_of(transform: Any) -> dict[str, str]:
    if isinstance(transform, beam.Create):
        # The values are sorted because they may come from a set, whose order differs between runs.
        text = str(sorted(map(_stable_text, transform.values)))
        return {"digest_of_values": hashlib.sha256(text.encode()).hexdigest()[:16]}
    if isinstance(transform, fileio.MatchFiles):
        return {"file_pattern": str(transform._file_pattern)}
    if isinstance(transform, fileio.MatchContinuously):
        return {"file_pattern": str(transform.file_pattern)}
    if isinstance(transform, fileio.WriteToFiles) and isinstance(
        transform.path, StaticValueProvider
    ):
        return {"path": str(transform.path.get())}
    return {}


def _stable_text(value: object) -> str:
    """Describes a value in the same way in every process.

    `repr` does not: a set's order and an object's address differ between processes.
    """
    if isinstance(value, str | bytes):
        return repr(value)
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_stable_text, value))}]"
    if isinstance(value, set | frozenset | dict):
        parts = value.items() if isinstance(value, dict) else value
        return f"{{{','.join(sorted(map(_stable_text, parts)))}}}"
    return re.sub(r" at 0x[0-9a-f]+", "", repr(value))
