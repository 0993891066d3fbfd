"""Copies exceptions without calling their constructors, which may take anything."""

import contextlib
from collections.abc import Mapping, Sequence
from types import MemberDescriptorType
from typing import Any


def attributes(error: BaseException) -> dict[str, Any]:
    """Returns the exception's attributes, with its slots and fields such as `OSError.errno`."""
    slots = {
        name: getattr(error, name, None)
        for kind in type(error).__mro__
        for name, member in vars(kind).items()
        if isinstance(member, MemberDescriptorType) and not name.startswith("__")
    }
    # A built-in field reads as None while it is unset, but to set it to None changes the message.
    return {name: value for name, value in slots.items() if value is not None} | vars(error)


def make(kind: type[BaseException], args: Sequence[Any], state: Mapping[str, Any]) -> BaseException:
    """Raises TypeError if the class is from an extension module and has a layout of its own."""
    built_in: Any = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    error: BaseException = built_in.__new__(kind, *args)
    # The class's own __setattr__ may refuse, as a frozen dataclass's does.
    for name, value in {"args": tuple(args), **state}.items():
        with contextlib.suppress(AttributeError):
            BaseException.__setattr__(error, name, value)
    return error


def namesake(
    module: str, qualified_name: str, bases: tuple[type, ...], message: str
) -> type[BaseException]:
    """Returns a subclass that prints as the class of that name, with a fixed message."""
    members = {"__module__": module, "__qualname__": qualified_name, "__str__": lambda _: message}
    return type(qualified_name.rpartition(".")[2], bases, members)


def chain(
    error: BaseException,
    cause: BaseException | None,
    context: BaseException | None,
    suppresses_context: bool,
) -> None:
    # Setting the cause also sets __suppress_context__, so that comes last.
    BaseException.__setattr__(error, "__cause__", cause)
    BaseException.__setattr__(error, "__context__", context)
    BaseException.__setattr__(error, "__suppress_context__", suppresses_context)
