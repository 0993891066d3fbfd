"""Exceptions that are hard to carry from a harness, or to name a step in. No job is run."""

import dataclasses
import json
import pickle
import subprocess
import sys
import threading
import traceback

import pytest

from streambox._failures import Failure, Failures
from streambox._failures.pickling import PickledException


class TwoParts(Exception):
    def __init__(self, code, detail):
        super().__init__(f"{code}: {detail}")
        self.code = code


class Prefixed(Exception):
    def __init__(self, name):
        super().__init__(f"bad {name}")
        self.name = name


class OwnMessage(Exception):
    def __init__(self, message):
        self.message = message

    def __str__(self):
        return self.message


class Slotted(Exception):
    __slots__ = ("code",)

    def __init__(self, code):
        self.code = code


@dataclasses.dataclass(frozen=True)
class Frozen(Exception):
    code: int


class NeedsLock(Exception):
    def __init__(self):
        self.lock = threading.Lock()

    def __str__(self):
        return f"locked: {self.lock.locked()}"


def throw(error):
    raise error


def caught(function, *arguments):
    try:
        function(*arguments)
    except BaseException as error:
        return error
    raise AssertionError("Nothing was raised")


def carry(error):
    return pickle.loads(pickle.dumps(PickledException.of(error))).load()


def printed(error):
    return "".join(traceback.format_exception(error))


_CASES = {
    "key": (caught({}.__getitem__, 5), "args"),
    "bare": (caught(throw, AssertionError()), "args"),
    "base": (caught(throw, Exception(5)), "args"),
    "runtime": (caught(throw, NotImplementedError()), "args"),
    "file": (caught(open, "/no/such/file"), "filename"),
    "unicode": (caught(b"\xff".decode), "reason"),
    "json": (caught(json.loads, "{"), "pos"),
    "process": (caught(throw, subprocess.CalledProcessError(2, ["ls"])), "returncode"),
    "two parts": (caught(throw, TwoParts(3, "x")), "code"),
    "prefixed": (caught(throw, Prefixed("x")), "name"),
    "slotted": (caught(throw, Slotted(3)), "code"),
    "frozen": (caught(throw, Frozen(3)), "code"),
}


@pytest.mark.parametrize(("error", "attribute"), _CASES.values(), ids=_CASES)
def test_an_exception_keeps_its_class_attributes_and_traceback(error, attribute):
    copy = carry(error)

    assert type(copy) is type(error)
    assert getattr(copy, attribute) == getattr(error, attribute)
    assert printed(copy) == printed(error)

    named = Failure(copy, "Step").to_raise()

    assert isinstance(named, type(error))
    assert type(named).__name__ == type(error).__name__
    assert getattr(named, attribute) == getattr(error, attribute)
    message = " ".join([str(named), *getattr(named, "__notes__", [])])
    assert message.endswith(f"{error} [while running 'Step']")


def test_a_message_that_is_an_attribute_names_the_step():
    named = Failure(carry(OwnMessage("no")), "Step").to_raise()

    assert (type(named), str(named)) == (OwnMessage, "no [while running 'Step']")


def test_an_exit_does_not_end_the_program():
    named = Failure(SystemExit(0), "Step").to_raise()

    assert (type(named), str(named)) == (RuntimeError, "SystemExit: 0 [while running 'Step']")


def test_what_cannot_be_pickled_keeps_its_text():
    holder = ValueError("held", threading.Lock())

    assert (type(carry(holder)), str(carry(holder))) == (ValueError, str(holder))
    assert isinstance(carry(NeedsLock()), NeedsLock)
    assert str(carry(NeedsLock())) == "locked: False"


def test_a_class_that_the_program_lacks_arrives_as_its_base():
    class OnlyThere(KeyError):
        pass

    error = caught(throw, OnlyThere("x"))

    assert isinstance(carry(error), KeyError)
    assert printed(carry(error)) == printed(error)


def test_a_chain_that_loops_is_carried_once():
    error, cause = caught(throw, ValueError("outer")), caught(throw, TwoParts(1, "inner"))
    error.__cause__, cause.__context__ = cause, error

    assert type(carry(error).__cause__) is TwoParts
    assert printed(carry(error)) == printed(error)


@pytest.mark.skipif(sys.version_info < (3, 11), reason="Python 3.10 has no groups or notes")
def test_a_group_keeps_its_members_and_notes():
    group = caught(throw, ExceptionGroup("both", [caught(int, "x"), TwoParts(1, "y")]))  # noqa: F821
    group.add_note("a note")

    assert printed(carry(group)) == printed(group)
    assert "[while running 'Step']" in printed(Failure(carry(group), "Step").to_raise())


def test_only_a_failure_from_this_jobs_harnesses_is_raised():
    ours, other = Failure(ValueError("same"), "Step"), Failure(ValueError("same"), "Step")
    for report, expected in ((other.report(), None), (f"Failed: {ours.report()}", ours)):
        failures = Failures()
        failures.add(ours.id, lambda: ours)

        assert failures.take(report) is expected
