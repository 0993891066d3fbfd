"""Decides which DoFns are compiled. The submitting program tells EXPLAIN what a harness will do."""

import apache_beam as beam
from apache_beam.runners.common import DoFnSignature

from streambox import _graph
from streambox._compiled import combine_fns, dataframes, projections, reads, selects

# The job server's class PythonAnnotations reads these. The first holds the reason why a transform
# is left to Beam's harness, and the second a remark on how it is compiled.
_NOT_COMPILED = "streambox:not_compiled:v1"
_REMARK = "streambox:remark:v1"


def why_not_compiled(dofn: beam.DoFn) -> str | None:
    """Returns a clause that follows "since", or None if a loop can call the DoFn."""
    signature = DoFnSignature(dofn)
    if signature.is_splittable_dofn() and not reads.reads_bounded_source(dofn):
        return "it is splittable"
    has_batches = dofn._process_batch_defined or dofn._process_yields_batches
    if has_batches and not dataframes.converter_of(dofn):
        return "it takes or yields batches"
    if any(signature.get_setup_contexts()) or any(signature.get_bundle_contexts()):
        return "it has a context parameter"
    if getattr(dofn, "_runtime_output_constraints", None):
        return "its outputs' types are checked"
    return None


def _annotations_of(dofn: beam.DoFn) -> dict[str, bytes]:
    if reason := why_not_compiled(dofn):
        return {_NOT_COMPILED: reason.encode()}
    if projections.projection_of(dofn) or selects.fields_of(dofn):
        return {_REMARK: b"reads the fields in the loop"}
    return {}


def annotate(pipeline: beam.Pipeline) -> None:
    for node in _graph.nodes(pipeline):
        if of_combine := combine_fns.annotations_of(node.transform):
            node.annotations = {**node.annotations, **of_combine}
        if (dofn := _graph.dofn_of(node)) is not None:
            node.annotations = {**node.annotations, **_annotations_of(dofn)}
            if remark := reads.remark_on(node):
                node.annotations[_REMARK] = remark.encode()
