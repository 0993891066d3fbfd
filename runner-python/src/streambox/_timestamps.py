"""Finds the steps at which a pipeline would notice that timestamps lose their microseconds.

Elements leave the harness at a Reshuffle, and before a ParDo with side inputs, and Beam's wire
format has only milliseconds. Python's own runner keeps microseconds at both. Keeping microseconds
takes two more DoFns, so a step is annotated with them only where a later step reads the timestamp.
"""

import apache_beam as beam
from apache_beam.pipeline import AppliedPTransform
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.runners.common import DoFnSignature
from apache_beam.transforms.core import DoFnInfo, get_function_arguments

from streambox import _graph
from streambox._steps import microseconds

# The job server's planner reads these annotations, and puts the two DoFns around the step's input.
_ANNOTATIONS = {
    "streambox:attach_microseconds:v1": microseconds.Attach,
    "streambox:restore_microseconds:v1": microseconds.Restore,
}


def keep_microseconds(pipeline: beam.Pipeline) -> None:
    """Annotates each step that would lose microseconds that a later step reads."""
    # The PCollections whose timestamps a later step reads, with no step in between at which
    # Python's own runner would also truncate them.
    needs_microseconds: set[beam.PCollection] = set()
    for node in reversed(_graph.nodes(pipeline)):
        if not _reads_timestamp(node) and needs_microseconds.isdisjoint(node.outputs.values()):
            continue
        is_reshuffle = isinstance(node.transform, beam.Reshuffle) and not _is_in_create(node)
        if is_reshuffle or _passes_microseconds(node):
            needs_microseconds.update(node.inputs)
            if is_reshuffle or node.side_inputs:
                node.annotations = {**node.annotations, **_payloads()}


def _is_in_create(reshuffle: AppliedPTransform) -> bool:
    """Whether the Reshuffle is part of a Create, which assigns timestamps only after it."""
    return bool(reshuffle.full_label.endswith("/MaybeReshuffle/Reshuffle"))


def _passes_microseconds(node: AppliedPTransform) -> bool:
    """Whether the node is a Flatten, or a ParDo that is neither stateful nor splittable.

    Those are the steps, besides Reshuffle, through which a timestamp's microseconds are followed.
    """
    dofn = _graph.dofn_of(node)
    if dofn is None:
        return isinstance(node.transform, beam.Flatten)
    signature = DoFnSignature(dofn)
    return not (signature.is_stateful_dofn() or signature.is_splittable_dofn())


def _reads_timestamp(node: AppliedPTransform) -> bool:
    if isinstance(node.transform, beam.WindowInto):
        return not isinstance(node.transform.windowing.windowfn, beam.window.GlobalWindows)
    dofn = _graph.dofn_of(node)
    parameters = (beam.DoFn.TimestampParam, beam.DoFn.WindowedValueParam)
    return dofn is not None and any(
        parameter == default
        # A whole DoFnSignature takes milliseconds to make, and this is asked of every step.
        for default in get_function_arguments(dofn, "process")[1]
        if isinstance(default, type(beam.DoFn.TimestampParam))
        for parameter in parameters
    )


def _payloads() -> dict[str, bytes]:
    return {
        name: beam_runner_api_pb2.ParDoPayload(
            do_fn=DoFnInfo.create(dofn(), (), {}).to_runner_api(None)
        ).SerializeToString()
        for name, dofn in _ANNOTATIONS.items()
    }
