"""Decides which DoFns are compiled. The submitting program tells EXPLAIN what a harness will do."""

from collections.abc import Callable
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.pipeline import AppliedPTransform
from apache_beam.runners.common import DoFnSignature
from apache_beam.runners.worker.operations import Operation

from streambox import _graph
from streambox._compiled import combine_fns, dataframes, projections, reads, selects

# The job server's class PythonAnnotations reads these. The first holds the reason why a transform
# is left to Beam's harness, and the second a remark on how it is compiled.
_NOT_COMPILED = "streambox:not_compiled:v1"
_REMARK = "streambox:remark:v1"


class BuiltIn(NamedTuple):
    """A kind of DoFn of Beam's own, whose work a loop does without calling it.

    `parts_of` returns what the operation needs of a DoFn, or None if it is of another kind.
    """

    parts_of: Callable[[beam.DoFn], Any]
    operation_type: Callable[..., Operation]
    remark: str | None


_BUILT_INS = (
    BuiltIn(selects.fields_of, selects.SelectOperation, "reads the fields in the loop"),
    BuiltIn(
        projections.projection_of, projections.ProjectionOperation, "reads the fields in the loop"
    ),
    BuiltIn(dataframes.converter_of, dataframes.RowsOperation, None),
)


def built_in_of(dofn: beam.DoFn) -> tuple[BuiltIn, Any] | None:
    """Returns the DoFn's kind and its parts, or None if a loop is to call the DoFn."""
    return next(((kind, parts) for kind in _BUILT_INS if (parts := kind.parts_of(dofn))), None)


def why_not_compiled(dofn: beam.DoFn) -> str | None:
    """Returns a clause that follows "since", or None if the DoFn can run in a loop."""
    signature = DoFnSignature(dofn)
    if signature.is_splittable_dofn() and not reads.reads_bounded_source(dofn):
        return "it is splittable"
    has_batches = dofn._process_batch_defined or dofn._process_yields_batches
    if has_batches and not built_in_of(dofn):
        return "it takes or yields batches"
    if any(signature.get_setup_contexts()) or any(signature.get_bundle_contexts()):
        return "it has a context parameter"
    if getattr(dofn, "_runtime_output_constraints", None):
        return "its outputs' types are checked"
    return None


def _annotations_of(node: AppliedPTransform) -> dict[str, bytes]:
    dofn = _graph.dofn_of(node)
    if dofn is None:
        return combine_fns.annotations_of(node.transform)
    if reason := why_not_compiled(dofn):
        return {_NOT_COMPILED: reason.encode()}
    built_in = built_in_of(dofn)
    remark = built_in[0].remark if built_in else reads.remark_on(node)
    return {_REMARK: remark.encode()} if remark else {}


def annotate(pipeline: beam.Pipeline) -> None:
    """Tells the job server which transforms are not to be compiled, and what EXPLAIN is to say."""
    for node in _graph.nodes(pipeline):
        if annotations := _annotations_of(node):
            node.annotations = {**node.annotations, **annotations}
