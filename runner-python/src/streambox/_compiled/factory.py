"""Has Beam's harness make a compiled operation for each transform that the job server marks."""

import functools
from collections.abc import Callable
from typing import Any

from apache_beam.portability import common_urns
from apache_beam.runners.worker import bundle_processor
from apache_beam.runners.worker.bundle_processor import BeamTransformFactory
from apache_beam.runners.worker.operations import Operation

from streambox._compiled import (
    combine_phases,
    dofns,
    operations,
    ports,
    precombine,
    windows,
)

# The job server's class PythonAnnotations has the same two names.
_MARK = "streambox:compile:v1"
_CAPABILITY_PREFIX = "streambox:compiles:"

_PHASES = common_urns.combine_components
# A creator takes what Beam's own do: the factory, the transform's id, its proto, its payload, and
# its consumers by tag. It returns None to leave the transform to Beam.
_CREATORS: dict[str, Callable[..., Operation | None]] = {
    common_urns.primitives.ASSIGN_WINDOWS.urn: windows.create_window_into,
    common_urns.primitives.FLATTEN.urn: operations.create_flatten,
    common_urns.primitives.PAR_DO.urn: dofns.create_pardo,
    _PHASES.COMBINE_PER_KEY_PRECOMBINE.urn: precombine.create,
    _PHASES.COMBINE_PER_KEY_CONVERT_TO_ACCUMULATORS.urn: combine_phases.create_convert,
    _PHASES.COMBINE_PER_KEY_MERGE_ACCUMULATORS.urn: combine_phases.create_merge,
    _PHASES.COMBINE_PER_KEY_EXTRACT_OUTPUTS.urn: combine_phases.create_extract,
    _PHASES.COMBINE_GROUPED_VALUES.urn: combine_phases.create_combine_values,
    common_urns.sdf_components.PROCESS_SIZED_ELEMENTS_AND_RESTRICTIONS.urn: dofns.create_pardo,
    common_urns.sdf_components.SPLIT_AND_SIZE_RESTRICTIONS.urn: dofns.create_split,
}
# A stage's input and outputs are compiled if any of its steps is.
_PORT_CREATORS: dict[str, Callable[..., Operation | None]] = {
    bundle_processor.DATA_INPUT_URN: ports.create_input,
    bundle_processor.DATA_OUTPUT_URN: ports.create_output,
}


def capabilities() -> list[str]:
    """Returns what tells the job server which kinds of transform a harness can compile."""
    return [_CAPABILITY_PREFIX + urn for urn in _CREATORS]


@functools.cache
def install() -> None:
    """Puts the creators before Beam's. Other runners mark nothing, and so see no change."""
    for urn, creator in (_CREATORS | _PORT_CREATORS).items():
        beams_creator, payload_type = BeamTransformFactory._known_urns[urn]
        BeamTransformFactory.register_urn(urn, payload_type)(
            functools.partial(_create, creator, beams_creator)
        )


def _create(
    creator: Callable[..., Operation | None],
    beams_creator: Callable[..., Operation],
    factory: BeamTransformFactory,
    transform_id: str,
    transform: Any,
    payload: Any,
    consumers: dict[str, list[Operation]],
) -> Operation:
    arguments = factory, transform_id, transform, payload, consumers
    is_port = transform.spec.urn in _PORT_CREATORS
    steps = factory.descriptor.transforms.values() if is_port else [transform]
    compiled = creator(*arguments) if any(_MARK in step.annotations for step in steps) else None
    return compiled or beams_creator(*arguments)
