"""A ParDo whose `process` a generated loop calls. Beam's own runner calls its other methods."""

import functools
import inspect
from collections.abc import Sequence
from typing import Any, NamedTuple

from apache_beam import DoFn
from apache_beam.runners import common
from apache_beam.runners.worker.operations import _TaggedReceivers
from apache_beam.transforms import core

from streambox._compiled import calls
from streambox._compiled.loops import Element, Loop
from streambox._compiled.operations import CompiledOperation
from streambox._compiled.outputs import Outputs
from streambox._compiled.wrappers import Result


class Definition(NamedTuple):
    """What a ParDo was given. The arguments hold a placeholder for each side input."""

    dofn: DoFn
    args: Sequence[Any]
    kwargs: dict[str, Any]
    side_inputs: Sequence[Any]
    windowing: core.Windowing
    # The state and timers of a stateful DoFn, or else None.
    user_state: Any


class ParDoOperation(CompiledOperation):
    """Owns one instance of a DoFn."""

    def __init__(
        self, name: Any, spec: Any, counter_factory: Any, state_sampler: Any, definition: Definition
    ) -> None:
        super().__init__(name, spec, counter_factory, state_sampler)
        self._definition = definition
        self._outputs = Outputs(self, spec.output_tags, definition.windowing.windowfn)

    def setup(self, data_sampler: Any = None) -> None:
        super().setup(data_sampler)
        dofn, args, kwargs, side_inputs, windowing, user_state = self._definition
        with self.scoped_start_state:
            step = self.name_context.logging_name()
            receivers = _TaggedReceivers(self.counter_factory, step)
            receivers.update((tag, self.receivers[i]) for tag, i in self._outputs.indexes.items())
            self._runner = common.DoFnRunner(
                dofn,
                args,
                kwargs,
                side_inputs,
                windowing,
                receivers,
                step_name=step,
                state=common.DoFnState(self.counter_factory),
                operation_name=self.name_context.metrics_name(),
                transform_id=self.name_context.transform_id,
                user_state_context=user_state,
            )
            signature = common.DoFnSignature(dofn)
            self._call = calls.ProcessCall(signature, args, kwargs, side_inputs)
            # Beam checks the first result of a DoFn that could return a string by mistake.
            self.checks_result = not (
                isinstance(dofn, core.CallableWrapperDoFn)
                or inspect.isgeneratorfunction(signature.process_method.method_value)
            )
            self._runner.setup()

    def start(self) -> None:
        super().start()
        with self.scoped_start_state:
            self._runner.start()

    def finish(self) -> None:
        with self.scoped_finish_state:
            self._runner.finish()
        super().finish()

    def needs_finalization(self) -> bool:
        return bool(self._runner.bundle_finalizer_param.has_callbacks())

    def finalize_bundle(self) -> None:
        self._runner.finalize()

    def reset(self) -> None:
        super().reset()
        self._call.end_bundle()
        for side_input in self._definition.side_inputs:
            side_input.reset()
        self._runner.bundle_finalizer_param.reset()

    def teardown(self) -> None:
        with self.scoped_finish_state:
            self._runner.teardown()

    def write(self, loop: Loop, element: Element) -> None:
        if not self._call.observes_window:
            self._write_process(loop, element)
            return
        # A single window keeps its tuple, which later steps compare by identity.
        windows = element.windows
        singly = f"(({windows},) if len({windows}) == 1 else zip({windows}))"
        with loop.each("windows", singly, element) as in_one_window:
            self._write_process(loop, in_one_window)

    def _write_process(self, loop: Loop, element: Element) -> None:
        """Writes the call, and what follows it. A DoFn that observes its window is given one."""
        call, first_argument = self._call.write(
            loop, element, functools.partial(self._expression_for, loop, element)
        )
        if self._call.callee.result is Result.OUTPUT:
            self._outputs.write(loop, element._replace(value=loop.assign("value", call)))
        elif self._call.callee.result is Result.FILTER:
            with loop.block(f"if not {call}"):
                loop.line("continue")
            self._outputs.write(loop, element._replace(value=loop.assign("value", first_argument)))
        else:
            results = loop.assign("results", call)
            if self.checks_result:
                step = loop.constant("step", self)
                with loop.block(f"if {step}.checks_result"):
                    loop.line(f"{step}.check_result({results})")
            with loop.block(f"if {results} is None"):
                loop.line("continue")
            with loop.each("value", results, element) as output:
                self._outputs.write(loop, output)

    def _expression_for(self, loop: Loop, element: Element, parameter: Any) -> str:
        """Returns the expression for a parameter of `process`, such as DoFn.TimestampParam."""
        if parameter is DoFn.BundleFinalizerParam:
            return loop.constant("finalizer", self._runner.bundle_finalizer_param)
        return calls.element_parameter(loop, element, parameter)

    def check_result(self, result: Any) -> None:
        self.checks_result = False
        if isinstance(result, str | bytes | dict):
            # Users' tests match the start of Beam's message.
            raise TypeError(
                f"Returning a {type(result).__name__} from a ParDo or FlatMap is not allowed. "
                f"To output each of its items, return list({result!r})."
            )
