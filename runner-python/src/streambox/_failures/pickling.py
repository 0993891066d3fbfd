"""Carries exceptions and other values from a harness to the program, whatever they hold.

Pickle alone drops an exception's traceback and causes, fails if any attribute cannot be pickled,
and calls the constructor with arguments that it may not take.
"""

import builtins
import contextlib
import io
import pickle
import pkgutil
from collections.abc import Callable
from typing import Any, NamedTuple

from apache_beam.internal.cloudpickle import cloudpickle

from streambox._failures import copies, tracebacks

# Python 3.10 has no groups of exceptions, and nothing is an instance of the empty tuple.
_GROUP: Any = getattr(builtins, "BaseExceptionGroup", ())
_MAX_CHAINED = 100


class _ClassName(NamedTuple):
    """Names a class. One that was pickled by value for the harness has cloudpickle's id too."""

    module: str
    qualified_name: str
    tracking_id: str | None

    @staticmethod
    def of(kind: type) -> "_ClassName":
        tracking_id = cloudpickle._DYNAMIC_CLASS_TRACKER_BY_CLASS.get(kind)
        return _ClassName(kind.__module__, kind.__qualname__, tracking_id)

    def find(self) -> Any:
        tracked = cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID.get(self.tracking_id)
        return tracked or pkgutil.resolve_name(f"{self.module}:{self.qualified_name}")


class _Pickler(pickle.Pickler):
    """Refers to the program's own class, wherever the harness has a copy of one."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) and (name := _ClassName.of(value)).tracking_id is not None:
            return _ClassName.find, (name,)
        return NotImplemented


class _Representation(str):
    """Stands in for a value that could not be carried, and prints as it did."""

    def __repr__(self) -> str:
        return str(self)


def _text(describe: Callable[[object], str], value: object) -> str:
    try:
        return describe(value)
    except Exception:
        return object.__repr__(value)


class PickledValue(NamedTuple):
    """Any value. If it cannot be pickled or unpickled, it arrives as its `repr`."""

    pickled: bytes
    representation: str

    @staticmethod
    def of(value: object) -> "PickledValue":
        written = io.BytesIO()
        try:
            _Pickler(written).dump(value)
        except Exception:
            written.truncate(0)
        return PickledValue(written.getvalue(), _text(repr, value))

    def load(self) -> Any:
        try:
            return pickle.loads(self.pickled)
        except Exception:
            return _Representation(self.representation)


class PickledException(NamedTuple):
    """An exception, with its traceback and its chain.

    If the program lacks its class, it arrives as a namesake that extends the nearest class that the
    program has.
    """

    classes: list[_ClassName]
    message: str
    whole: PickledValue
    args: list[PickledValue]
    attributes: dict[str, PickledValue]
    locations: list[tracebacks.Location]
    members: list["PickledException"]
    cause: "PickledException | None"
    context: "PickledException | None"
    suppresses_context: bool

    @staticmethod
    def of(error: BaseException, outer: tuple[int, ...] = ()) -> "PickledException":
        """`outer` has the ids of the exceptions that lead to this one, since chains can loop."""
        path = (*outer, id(error))

        def follow(link: BaseException | None) -> PickledException | None:
            is_end = link is None or id(link) in path or len(path) >= _MAX_CHAINED
            return None if is_end or link is None else PickledException.of(link, path)

        members = error.exceptions if isinstance(error, _GROUP) else ()
        return PickledException(
            [
                _ClassName.of(kind)
                for kind in type(error).__mro__
                if issubclass(kind, BaseException)
            ],
            _text(str, error),
            PickledValue.of(error),
            [PickledValue.of(value) for value in error.args],
            {name: PickledValue.of(value) for name, value in copies.attributes(error).items()},
            tracebacks.locations(error.__traceback__),
            [PickledException.of(member, path) for member in members],
            follow(error.__cause__),
            # The context is usually the cause too, and is not printed if it is suppressed.
            None if error.__suppress_context__ else follow(error.__context__),
            error.__suppress_context__,
        )

    def load(self) -> BaseException:
        error = self._instantiate()
        cause, context = (link and link.load() for link in (self.cause, self.context))
        copies.chain(error, cause, context, self.suppresses_context)
        return error.with_traceback(tracebacks.rebuild(self.locations))

    def _instantiate(self) -> BaseException:
        args = [value.load() for value in self.args]
        state = {name: value.load() for name, value in self.attributes.items()}
        if self.members:
            args = [state.get("message", ""), [member.load() for member in self.members]]
        own = self.classes[0]
        with contextlib.suppress(Exception):
            error = copies.make(own.find(), args, state)
            # This raises if the message needs an attribute that could not be carried.
            str(error)
            return error
        whole = self.whole.load()
        if isinstance(whole, BaseException) and _text(str, whole) == self.message:
            return whole
        for base in self.classes:
            with contextlib.suppress(Exception):
                kind = copies.namesake(own.module, own.qualified_name, (base.find(),), self.message)
                return copies.make(kind, args, state)
        raise AssertionError("BaseException is the last of every exception's classes")
