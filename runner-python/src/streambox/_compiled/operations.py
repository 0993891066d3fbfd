"""The base of the operations that run in generated loops, and how elements pass between them."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from apache_beam.metrics.execution import MetricsContainer
from apache_beam.runners import common
from apache_beam.runners.worker import operation_specs
from apache_beam.runners.worker.bundle_processor import BeamTransformFactory
from apache_beam.runners.worker.operations import Operation
from apache_beam.utils import windowed_value

from streambox._compiled import loops
from streambox._compiled.loops import Element, Loop, LoopFunction


class CompiledOperation(Operation):
    """A step that writes its own lines of a loop. It has the life cycle of any Beam operation.

    It belongs to one of Beam's bundle processors, which one thread uses at a time. `spec` is one of
    Beam's, and lists the coders of the outputs.
    """

    def __init__(self, name: Any, spec: Any, counter_factory: Any, state_sampler: Any) -> None:
        super().__init__(name, spec, counter_factory, state_sampler)
        self._consumers: dict[int, list[Operation]] = {}
        # User code that a loop calls finds its step's metrics only within this context.
        self.scoped_loop_state = state_sampler.scoped_state(
            name, "loop", metrics_container=_RunningStepsMetrics(self.metrics_container)
        )

    def write(self, loop: Loop, element: Element) -> None:
        """Writes the lines that process the element. Their last is written by `write_output`."""
        raise NotImplementedError

    @functools.cached_property
    def loop(self) -> LoopFunction:
        """The loop that starts at this step. It is compiled on first use, after every `setup`."""
        return Loop(self).compile(self.write)

    def run(self, values: Iterable[Any], timestamp: int, windows: Sequence[Any], pane: Any) -> None:
        """Processes values that share their metadata. The timestamp is in microseconds."""
        with self.scoped_loop_state:
            self.loop(values, timestamp, windows, pane)

    def process(self, element: Any) -> None:
        with self.scoped_loop_state:
            self.loop(
                (element.value,), element.timestamp_micros, element.windows, element.pane_info
            )

    def add_receiver(self, operation: Operation, output_index: int = 0) -> None:
        super().add_receiver(operation, output_index)
        self._consumers.setdefault(output_index, []).append(operation)

    def write_output(self, loop: Loop, element: Element, output_index: int = 0) -> None:
        """Writes the lines that give the element to each consumer of an output, in Beam's order."""
        consumers = self._consumers.get(output_index, [])
        if not consumers:
            loop.line("pass")
        elif any(consumer.get_batching_preference().supports_batches for consumer in consumers):
            # Beam's receiver gathers the batches.
            _write_windowed_call(loop, self.receivers[output_index].receive, element)
        else:
            for consumer in consumers[:-1]:
                _write_call(loop, consumer, element)
            # Only the last can be inlined, since its lines may drop the element.
            last = consumers[-1]
            if isinstance(last, CompiledOperation) and loop.can_inline():
                with loop.lines_of(last):
                    last.write(loop, element)
            else:
                _write_call(loop, last, element)

    def output_loop(self, output_index: int = 0) -> LoopFunction:
        """Compiles a loop that gives its values to the consumers of an output."""
        return Loop(self).compile(functools.partial(self.write_output, output_index=output_index))


def _write_call(loop: Loop, consumer: Operation, element: Element) -> None:
    if isinstance(consumer, CompiledOperation):
        consumers_loop = loop.other_loop(lambda: consumer.loop)
        loop.line(f"{consumers_loop}(({element.value},), {element.metadata})")
    else:
        _write_windowed_call(loop, consumer.process, element)


def _write_windowed_call(loop: Loop, function: object, element: Element) -> None:
    loop.line(f"{loop.constant('process', function)}({as_windowed_value(loop, element)})")


def as_windowed_value(loop: Loop, element: Element) -> str:
    """Returns an expression for the element as Beam's `WindowedValue`."""
    return f"{loop.constant('windowed', windowed_value.create)}({', '.join(element)})"


class _RunningStepsMetrics(MetricsContainer):
    """Passes each update of a metric to the step whose line the loop is at."""

    def __init__(self, outside_loops: MetricsContainer) -> None:
        super().__init__("")
        self._outside_loops = outside_loops

    def get_metric_cell(self, name: Any) -> Any:
        step = loops.running_step()
        container = self._outside_loops if step is None else step.metrics_container
        return container.get_metric_cell(name)


def create_unary(
    operation_type: Any,
    factory: BeamTransformFactory,
    transform_id: str,
    transform: Any,
    consumers: dict[str, list[Operation]],
    *arguments: Any,
) -> Operation:
    """Makes an operation with one output. Its constructor takes `arguments` after Beam's four."""
    operation = operation_type(
        common.NameContext(transform.unique_name, transform_id),
        operation_specs.WorkerFlatten(None, [factory.get_only_output_coder(transform)]),
        factory.counter_factory,
        factory.state_sampler,
        *arguments,
    )
    return factory.augment_oldstyle_op(operation, transform.unique_name, consumers)


class FlattenOperation(CompiledOperation):
    def write(self, loop: Loop, element: Element) -> None:
        self.write_output(loop, element)


def create_flatten(
    factory: BeamTransformFactory,
    transform_id: str,
    transform: Any,
    payload: Any,
    consumers: dict[str, list[Operation]],
) -> Operation:
    return create_unary(FlattenOperation, factory, transform_id, transform, consumers)
