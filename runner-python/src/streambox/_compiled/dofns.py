"""Makes the operation of each transform that runs a DoFn.

The submitting program has said which DoFns cannot be compiled. A harness checks the others again,
since that program does not see inside a transform that another process expanded. If it then falls
back on Beam's operation, only EXPLAIN is wrong: a compiled input can feed any operation, and the
job server answers Beam's own requests for state too.
"""

import functools
from collections.abc import Sequence
from typing import Any

from apache_beam.internal import pickler
from apache_beam.portability import common_urns
from apache_beam.runners.worker import bundle_processor
from apache_beam.runners.worker.bundle_processor import BeamTransformFactory
from apache_beam.runners.worker.operations import DoOperation, Operation, SdfProcessSizedElements
from apache_beam.transforms import core

from streambox._compiled import pardo, reads, recognition, sources, stateful


def create_pardo(
    factory: BeamTransformFactory,
    transform_id: str,
    transform: Any,
    payload: Any,
    consumers: dict[str, list[Operation]],
) -> Operation:
    """Makes an ordinary or stateful ParDo, or the part of a splittable one that processes."""
    types: tuple[type[pardo.ParDoOperation], type[DoOperation]]
    if transform.spec.urn == common_urns.sdf_components.PROCESS_SIZED_ELEMENTS_AND_RESTRICTIONS.urn:
        types = sources.ReadOperation, SdfProcessSizedElements
    elif payload.state_specs or payload.timer_family_specs:
        types = stateful.StatefulParDoOperation, DoOperation
    else:
        types = pardo.ParDoOperation, DoOperation
    pickled = core.DoFnInfo.from_runner_api(payload.do_fn, factory.context).serialized_dofn_data()
    make = functools.partial(_make_operation, *types)
    return bundle_processor._create_pardo_operation(
        factory, transform_id, transform, consumers, pickled, payload, make
    )


def create_split(
    factory: BeamTransformFactory,
    transform_id: str,
    transform: Any,
    payload: Any,
    consumers: dict[str, list[Operation]],
) -> Operation | None:
    """Makes the part of a `Read` that divides its source before any of it is read."""
    if not reads.reads_bounded_source(pickler.loads(payload.do_fn.payload)[0]):
        return None
    make = functools.partial(_make_operation, pardo.ParDoOperation, DoOperation)
    return bundle_processor._create_sdf_operation(
        sources.SplitRestriction, factory, transform_id, transform, payload, consumers, make
    )


def _make_operation(
    compiled_type: type[pardo.ParDoOperation],
    beams_type: type[DoOperation],
    name: Any,
    spec: Any,
    counter_factory: Any,
    state_sampler: Any,
    side_inputs: Sequence[Any],
    user_state: Any,
) -> Operation:
    """Beam calls this with the last six arguments, which are those of its own `DoOperation`."""
    common = name, spec, counter_factory, state_sampler
    dofn, args, kwargs, _, windowing = pickler.loads(spec.serialized_fn)
    if recognition.why_not_compiled(dofn):
        return beams_type(*common, side_inputs, user_state)
    if built_in := recognition.built_in_of(dofn):
        kind, parts = built_in
        return kind.operation_type(*common, parts)
    definition = pardo.Definition(
        reads.by_the_block(dofn), args, kwargs, side_inputs, windowing, user_state
    )
    return compiled_type(*common, definition)
