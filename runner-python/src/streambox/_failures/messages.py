"""Puts a step's name in an exception's message, as Beam's own runner does."""

import contextlib
import traceback

from streambox._failures import copies


def suffix(step: str) -> str:
    return f" [while running '{step}']"


def name_step(error: BaseException, step: str) -> BaseException:
    """Returns an exception of the error's class whose message, or else whose note, has the step."""
    named: BaseException | None = None
    # The class is the user's, so anything may be raised by its constructor or its __str__.
    with contextlib.suppress(Exception):
        named = _with_suffix(error, suffix(step))
    if named is None:
        vars(error)["__notes__"] = [*getattr(error, "__notes__", ()), suffix(step).strip()]
        return error
    copies.chain(named, error.__cause__, error.__context__, error.__suppress_context__)
    return named.with_traceback(error.__traceback__)


def _with_suffix(error: BaseException, ending: str) -> BaseException | None:
    state = copies.attributes(error)
    try:
        args = (error.args[0] + ending, *error.args[1:])
        constructed = type(error)(*args)
    except Exception:
        return _as_runtime_error(error, ending)
    # A copy keeps the values of its attributes, but its message may not depend on its `args`.
    copy = copies.make(type(error), args, state)
    if str(copy) != str(error):
        return copy
    vars(constructed).update(vars(error) | vars(constructed))
    # The first argument may not be the message. That of a UnicodeDecodeError is its encoding.
    return constructed if ending in str(constructed) and str(error) in str(constructed) else None


def _as_runtime_error(error: BaseException, ending: str) -> BaseException:
    """Stands in for an exception that cannot be constructed with a longer message.

    Beam's runner raises a RuntimeError that quotes the exception's class and message. The result is
    such an error too, so it satisfies code that expects either class.
    """
    kind = type(error)
    plain = copies.make(kind, error.args, copies.attributes(error) | {"__notes__": None})
    message = traceback.format_exception_only(plain)[-1].strip() + ending
    # A step that calls sys.exit(0) must not end the program as if all were well.
    if not isinstance(error, Exception):
        return RuntimeError(message)
    bases = (RuntimeError,) if issubclass(RuntimeError, kind) else (kind, RuntimeError)
    both = copies.namesake(kind.__module__, kind.__qualname__, bases, message)
    # Pickle could not find the new class by its name.
    both.__reduce__ = lambda _: error.__reduce__()  # type: ignore[method-assign,assignment]
    return copies.make(both, error.args, copies.attributes(error))
