"""Recognises the DoFns with which Beam's `Read` and `ReadAllFromText` read their sources."""

import functools
import itertools
import math
from collections.abc import Iterable
from typing import Any

from apache_beam import DoFn
from apache_beam.io import filebasedsource, iobase, textio
from apache_beam.pipeline import AppliedPTransform

from streambox import _graph
from streambox._compiled import text

# Beam defines this DoFn's class anew for each Read, so it is known by its code.
_READ_CODE = iobase.SDFBoundedSourceReader()._create_sdf_bounded_source_dofn().process.__code__


def reads_bounded_source(dofn: DoFn) -> bool:
    return bool(getattr(dofn.process, "__code__", None) == _READ_CODE)


def _reads_text_ranges(dofn: Any) -> bool:
    return (
        type(dofn) is filebasedsource._ReadRange
        and type(dofn._source_from_file) is functools.partial
        and dofn._source_from_file.func is textio._create_text_source
    )


class _ReadTextRange(DoFn):
    """Takes the place of the DoFn with which `ReadAllFromText` reads a range of a file."""

    def __init__(self, replaced: Any) -> None:
        self._source_from_file = replaced._source_from_file
        self._with_filename = replaced._with_filename

    def process(self, element: tuple[Any, Any]) -> Iterable[Any]:
        metadata, offsets = element
        # A file that is empty, or gone, has no bundle.
        bundle = next(self._source_from_file(metadata.path).split(math.inf), None)
        if bundle is None:
            return ()
        records = text.BlockReader().read(bundle.source, offsets.new_tracker())
        return zip(itertools.repeat(metadata.path), records) if self._with_filename else records


def by_the_block(dofn: DoFn) -> DoFn:
    """Returns a DoFn with the same outputs. It is the same one, but for `ReadAllFromText`'s."""
    return _ReadTextRange(dofn) if _reads_text_ranges(dofn) else dofn


def remark_on(node: AppliedPTransform) -> str | None:
    """Returns what EXPLAIN says of a ParDo that reads text, or None if it is any other."""
    dofn = _graph.dofn_of(node)
    if _reads_text_ranges(dofn):
        escapechar = dofn._source_from_file.keywords.get("escapechar")
    elif reads_bounded_source(dofn) and text.is_text_source(source := _source_of(node)):
        escapechar = source._escapechar
    else:
        return None
    if escapechar is None:
        return "reads text by the block"
    return "reads text by the line, since it has an escapechar"


def _source_of(node: AppliedPTransform) -> Any:
    """Returns the source of the `Read` of which the node is the splittable ParDo, if any."""
    read = node.parent.parent
    return read.transform.source if read and isinstance(read.transform, iobase.Read) else None
