"""Makes the operations of a compiled stage's input and outputs, which Beam calls its ports."""

import functools
from typing import Any

from apache_beam.portability import common_urns
from apache_beam.runners import common
from apache_beam.runners.worker import bundle_processor
from apache_beam.runners.worker.operations import Operation

from streambox._compiled.data_input import ColumnsInputOperation, InputOperation
from streambox._compiled.data_output import OutputOperation
from streambox._compiled.operations import CompiledOperation

# The job server's class RecordColumns has the same name.
_COLUMNS = "streambox:columns:v1"


class _PortName(common.NameContext):
    """A port is no step of the user's, so its errors name the step next to it."""

    def __init__(self, transform_id: str, neighbour: str) -> None:
        super().__init__(transform_id, transform_id)
        self._neighbour = neighbour

    def logging_name(self) -> str:
        return self._neighbour


def _make_port(
    operation_type: Any,
    neighbour: Any,
    factory: bundle_processor.BeamTransformFactory,
    transform_id: str,
    port: Any,
    consumers: dict[str, list[Operation]],
) -> Operation:
    return operation_type(
        _PortName(transform_id, neighbour.unique_name),
        transform_id,
        consumers,
        factory.counter_factory,
        factory.state_sampler,
        factory.get_coder(port.coder_id),
        transform_id,
        functools.partial(factory.data_channel_factory.create_data_channel, port),
    )


def create_input(
    factory: bundle_processor.BeamTransformFactory,
    transform_id: str,
    transform: Any,
    port: Any,
    consumers: dict[str, list[Operation]],
) -> Operation | None:
    (collection,) = transform.outputs.values()
    readers = [t for t in factory.descriptor.transforms.values() if collection in t.inputs.values()]
    if _COLUMNS in transform.annotations:
        return _make_port(ColumnsInputOperation, readers[0], factory, transform_id, port, consumers)
    (operations,) = consumers.values()
    # A splittable DoFn's elements are few, and it is split while it processes one of them.
    splittable = common_urns.sdf_components.PROCESS_SIZED_ELEMENTS_AND_RESTRICTIONS.urn
    if any(reader.spec.urn == splittable for reader in readers) or not any(
        isinstance(operation, CompiledOperation) for operation in operations
    ):
        return None
    return _make_port(InputOperation, readers[0], factory, transform_id, port, consumers)


def create_output(
    factory: bundle_processor.BeamTransformFactory,
    transform_id: str,
    transform: Any,
    port: Any,
    consumers: dict[str, list[Operation]],
) -> Operation:
    producers = {
        collection: producer
        for producer in factory.descriptor.transforms.values()
        for collection in producer.outputs.values()
    }
    (collection,) = transform.inputs.values()
    producer = producers[collection]
    # The planner adds a Flatten of one input to change a coder.
    while producer.spec.urn == common_urns.primitives.FLATTEN.urn and len(producer.inputs) == 1:
        (collection,) = producer.inputs.values()
        producer = producers[collection]
    return _make_port(OutputOperation, producer, factory, transform_id, port, consumers)
