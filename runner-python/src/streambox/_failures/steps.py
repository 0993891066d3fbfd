"""Works out which step raised an exception that has passed up through Beam's harness.

Beam names the innermost DoFn that the exception left. That is the step before, if a combiner
failed, and nothing at all for a splittable DoFn or a function that could not be unpickled.
"""

import re
from types import FrameType
from typing import Any

from apache_beam.runners.worker import bundle_processor, operations

from streambox._failures import tracebacks

_SUFFIX = re.compile(r".* \[while running '(.*)'\]", re.DOTALL)
# The frame of a method that Cython has compiled has no locals, but its name includes its class.
_CYTHON_METHOD = re.compile(rf"{re.escape(operations.__name__)}\.(\w+)\.")
_COMBINERS = (operations.CombineOperation, operations.PGBKCVOperation)


def find(error: BaseException) -> str | None:
    frames = [entry.tb_frame for entry in tracebacks.entries(error.__traceback__)]
    named = _named_by_beam(error)
    operation = _innermost_operation(frames)
    if operation is not None and (named is None or isinstance(operation, _COMBINERS)):
        return str(operation.name_context.logging_name())
    return named or _being_created(frames)


def _named_by_beam(error: BaseException) -> str | None:
    if not getattr(error, "_tagged_with_step", False):
        return None
    # The exception's constructor was given the suffix, and may have put it anywhere.
    texts = [value for value in (*error.args, *vars(error).values()) if isinstance(value, str)]
    return next((found[1] for found in map(_SUFFIX.match, texts) if found), None)


def _owner(frame: FrameType) -> Any:
    return frame.f_locals.get("self")


def _innermost_operation(frames: list[FrameType]) -> Any:
    """Returns the operation that was running, or None if that cannot be told.

    The operations that read and write a stage's ports are passed over, so that a failure to encode
    an element belongs to the step that output it.
    """
    stage = [
        operation
        for owner in map(_owner, frames)
        if isinstance(owner, bundle_processor.BundleProcessor)
        for operation in getattr(owner, "ops", {}).values()
        if not isinstance(operation, bundle_processor.RunnerIOOperation)
    ]
    for depth in reversed(range(len(frames))):
        owner = _owner(frames[depth])
        if any(owner is operation for operation in stage):
            return owner
        method = _CYTHON_METHOD.match(frames[depth].f_code.co_name)
        kind = getattr(operations, method[1], None) if method else None
        if kind is not None and kind is not operations.Operation:
            candidates = {operation for operation in stage if isinstance(operation, kind)}
            if len(candidates) > 1:
                candidates = {each for each in candidates if _shows_in(each, frames[depth:])}
            if issubclass(kind, operations.Operation):
                return candidates.pop() if len(candidates) == 1 else None
    return None


def _shows_in(operation: Any, frames: list[FrameType]) -> bool:
    """Whether the frames include a call of the operation's CombineFn, or of its phase."""
    combine_fn = getattr(operation, "combine_fn", None)
    phase_method = f"{getattr(operation.spec, 'phase', None)}_only"
    return any(
        frame.f_code.co_name == phase_method
        or (combine_fn is not None and _owner(frame) is combine_fn)
        for frame in frames
    )


def _being_created(frames: list[FrameType]) -> str | None:
    for frame in frames:
        is_factory = isinstance(_owner(frame), bundle_processor.BeamTransformFactory)
        if is_factory and "transform_proto" in frame.f_locals:
            return str(frame.f_locals["transform_proto"].unique_name) or None
    return None
