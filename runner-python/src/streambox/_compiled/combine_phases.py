"""The phases of a combine that make one output of each element, and keep its key."""

import functools
from collections.abc import Callable
from typing import Any

from apache_beam import CombineFn
from apache_beam.runners.worker.bundle_processor import BeamTransformFactory
from apache_beam.runners.worker.operations import Operation

from streambox._compiled import combine_fns, operations
from streambox._compiled.combine_fns import Inlined
from streambox._compiled.loops import Element, Loop

# A phase returns the expression for an output's value, given the variable with its input's.
Phase = Callable[[Inlined, Loop, str], str]


def _convert(inlined: Inlined, loop: Loop, value: str) -> str:
    return Inlined(inlined.fn).first(loop, value)[0]


def _merge(inlined: Inlined, loop: Loop, accumulators: str) -> str:
    """An empty pane has no accumulators, and many CombineFns need at least one to merge."""
    create = loop.constant("create_accumulator", inlined.fn.create_accumulator)
    return f"{inlined.merged(loop, accumulators)} if {accumulators} else {create}()"


def _extract(inlined: Inlined, loop: Loop, accumulator: str) -> str:
    return f"{loop.constant('extract_output', inlined.fn.extract_output)}({accumulator})"


def _combine_values(inlined: Inlined, loop: Loop, values: str) -> str:
    return f"{loop.constant('apply', inlined.fn.apply)}({values})"


class CombineFnOperation(operations.CompiledOperation):
    """Owns one instance of a CombineFn."""

    def __init__(self, name: Any, spec: Any, counters: Any, sampler: Any, fn: Any) -> None:
        super().__init__(name, spec, counters, sampler)
        self.inlined = combine_fns.inline(fn)

    def setup(self, data_sampler: Any = None) -> None:
        super().setup(data_sampler)
        with self.scoped_start_state:
            self.inlined.fn.setup()

    def teardown(self) -> None:
        with self.scoped_finish_state:
            self.inlined.fn.teardown()


class PhaseOperation(CombineFnOperation):
    def __init__(
        self, name: Any, spec: Any, counters: Any, sampler: Any, fn: Any, phase: Phase
    ) -> None:
        super().__init__(name, spec, counters, sampler, fn)
        self._phase = phase

    def write(self, loop: Loop, element: Element) -> None:
        key, value = loop.variable("key"), loop.variable("input")
        loop.line(f"{key}, {value} = {element.value}")
        result = self._phase(self.inlined, loop, value)
        output = loop.assign("value", f"({key}, {result})")
        self.write_output(loop, element._replace(value=output))


def _create(
    phase: Phase,
    factory: BeamTransformFactory,
    transform_id: str,
    transform: Any,
    payload: Any,
    consumers: dict[str, list[Operation]],
) -> Operation:
    fn = CombineFn.from_runner_api(payload.combine_fn, factory.context)
    return operations.create_unary(
        PhaseOperation, factory, transform_id, transform, consumers, fn, phase
    )


create_convert = functools.partial(_create, _convert)
create_merge = functools.partial(_create, _merge)
create_extract = functools.partial(_create, _extract)
create_combine_values = functools.partial(_create, _combine_values)
