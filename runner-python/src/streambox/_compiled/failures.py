"""Names the step in an exception that leaves a generated loop."""

import traceback
from typing import Any, NoReturn

from streambox._failures import messages


def raise_in_step(error: BaseException, step: str) -> NoReturn:
    """Raises what Beam's harness would for the error, unless a later step has named itself."""
    if getattr(error, "_tagged_with_step", False):
        raise error
    suffix = messages.suffix(step)
    named: Any
    try:
        named = type(error)(error.args[0] + suffix, *error.args[1:])
        named._tagged_with_step = True
    except Exception:
        named = RuntimeError(traceback.format_exception_only(error)[-1].strip() + suffix)
        named._tagged_with_step = True
    raise named.with_traceback(error.__traceback__)
