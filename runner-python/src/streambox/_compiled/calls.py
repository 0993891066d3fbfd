"""Writes the call of a DoFn's `process`, with the arguments that Beam would give it."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from apache_beam import DoFn
from apache_beam.internal import util
from apache_beam.runners import common
from apache_beam.transforms.window import GlobalWindow
from apache_beam.utils.timestamp import Timestamp

from streambox._compiled import operations, row_functions, wrappers
from streambox._compiled.loops import Element, Loop


class ProcessCall:
    """The call of one DoFn instance's `process`. Only its operation's thread may use it."""

    def __init__(
        self,
        signature: common.DoFnSignature,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        side_inputs: Sequence[Any],
    ) -> None:
        method = signature.process_method
        placeholders, self._args, self._kwargs = common._get_arg_placeholders(
            method, list(args), kwargs
        )
        # The parameters such as DoFn.TimestampParam, by their positions among the arguments.
        self._parameters: dict[int, Any] = dict(placeholders)
        # Whether the DoFn is called once for each of an element's windows.
        self.observes_window = (
            signature.is_stateful_dofn()
            or any(DoFn.WindowParam == parameter for parameter in self._parameters.values())
            or not all(side_input.is_globally_windowed() for side_input in side_inputs)
        )
        self._side_inputs = _SideInputs(side_inputs, self._args, self._kwargs)
        self._has_side_inputs = bool(side_inputs)
        self.callee = wrappers.unwrap(method.method_value, len(self._args), bool(self._kwargs))

    def write(
        self, loop: Loop, element: Element, expression_for: Callable[[Any], str]
    ) -> tuple[str, str]:
        """Returns expressions for the call and for its first argument.

        `expression_for` gives the expression for a parameter such as DoFn.TimestampParam. If
        `observes_window` is set, the element must have one window.
        """
        side_inputs = self._write_side_inputs(loop, element) if self._has_side_inputs else ""
        args = []
        for position, argument in enumerate(self._args):
            if position in self._parameters:
                args.append(expression_for(self._parameters[position]))
            elif isinstance(argument, util.ArgumentPlaceholder):
                args.append(f"{side_inputs}.args[{position}]")
            else:
                args.append(loop.constant("argument", argument))
        first = args[0]
        if self.callee.unpacks:
            args[0] = f"*{first}"
        if self._kwargs and side_inputs:
            args.append(f"**{side_inputs}.kwargs")
        elif self._kwargs:
            args.append(f"**{loop.constant('keywords', dict(sorted(self._kwargs.items())))}")
        function = loop.constant("function", row_functions.unwrap(self.callee.function))
        return f"{function}({', '.join(args)})", first

    def _write_side_inputs(self, loop: Loop, element: Element) -> str:
        side_inputs = loop.constant("side_inputs", self._side_inputs)
        if self.observes_window:
            with loop.block(f"if {element.windows} is not {side_inputs}.windows"):
                loop.line(f"{side_inputs}.read({element.windows})")
        else:
            with loop.block(f"if {side_inputs}.windows is None"):
                loop.line(f"{side_inputs}.read({loop.constant('windows', (GlobalWindow(),))})")
        return side_inputs

    def end_bundle(self) -> None:
        """Forgets the side inputs, but for those in the global window, which Beam keeps too.

        The job server gives one that can change a window mapping that Beam does not know as global.
        """
        if self.observes_window:
            self._side_inputs.forget()


class _SideInputs:
    """A call's arguments, with the side inputs of the window that was read last in their places."""

    __slots__ = ("_maps", "_template", "args", "kwargs", "windows")

    def __init__(self, maps: Sequence[Any], args: list[Any], kwargs: dict[str, Any]) -> None:
        self._maps = maps
        self._template = args, kwargs
        self.forget()

    def forget(self) -> None:
        self.windows: Sequence[Any] | None = None
        self.args, self.kwargs = self._template

    def read(self, windows: Sequence[Any]) -> None:
        values = [side_input[windows[0]] for side_input in self._maps]
        self.args, self.kwargs = util.insert_values_in_args(*self._template, values)
        self.windows = windows


@functools.lru_cache(maxsize=1)
def _timestamp_of(micros: int) -> Timestamp:
    """Making a Timestamp is slow, and neighbouring elements often have the same one."""
    return Timestamp(micros=micros)


def key_of(value: Any) -> Any:
    try:
        key, _ = value
    except (TypeError, ValueError):
        raise ValueError(
            f"Input value to a stateful DoFn or KeyParam must be a KV tuple, but is {value!r}"
        ) from None
    return key


def element_parameter(loop: Loop, element: Element, parameter: Any) -> str:
    """Returns the expression for a parameter that stands for a part of the element."""
    if DoFn.ElementParam == parameter:
        return element.value
    if DoFn.KeyParam == parameter:
        return f"{loop.constant('key_of', key_of)}({element.value})"
    if DoFn.TimestampParam == parameter:
        return f"{loop.constant('timestamp_of', _timestamp_of)}({element.timestamp})"
    if DoFn.WindowParam == parameter:
        return f"{element.windows}[0]"
    if DoFn.PaneInfoParam == parameter:
        return element.pane
    if DoFn.WindowedValueParam == parameter:
        return operations.as_windowed_value(loop, element)
    raise ValueError(f"A compiled stage cannot supply the parameter {parameter!r}")
