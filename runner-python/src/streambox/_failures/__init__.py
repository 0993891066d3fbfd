"""Raises a failure of user code in the program that submitted the job, as if it had happened there.

The Job API carries only text. So a harness hands the exception itself straight to the program, and
gives the job server a report that names it. If that report is what fails the job, the program
raises the exception. Nothing that a job server sends is ever unpickled.
"""

import collections
import re
import traceback
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field

from streambox._failures import messages, steps, tracebacks

_ID_IN_REPORT = re.compile(r"^Failure ([0-9a-f]{32})\b", re.MULTILINE)
# A job that restarts can fail without limit, but only a failure of its last attempt is raised.
_MAX_KEPT = 1024


@dataclass(frozen=True)
class Failure:
    """What user code raised, with only the user's frames, and the step if that is known."""

    error: BaseException
    step: str | None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @staticmethod
    def of(caught: BaseException) -> "Failure":
        """Takes an exception that has passed up through Beam's harness."""
        step = steps.find(caught)
        return Failure(tracebacks.without_harness(caught), step)

    def report(self) -> str:
        """Returns the text for the job server, which reads the step from its last line."""
        suffix = "" if self.step is None else messages.suffix(self.step)
        text = f"{''.join(traceback.format_exception(self.error))}Failure {self.id}{suffix}"
        # A protocol buffer refuses a string that has a lone surrogate.
        return text.encode(errors="backslashreplace").decode()

    def to_raise(self) -> BaseException:
        return self.error if self.step is None else messages.name_step(self.error, self.step)


class Failures:
    """The latest failures of one job's harnesses. Threads may add to it at once.

    It is read once the job has ended.
    """

    def __init__(self) -> None:
        self._kept: collections.deque[tuple[str, Callable[[], Failure]]] = collections.deque(
            maxlen=_MAX_KEPT
        )

    def add(self, failure_id: str, load: Callable[[], Failure]) -> None:
        self._kept.append((failure_id, load))

    def take(self, report: str) -> Failure | None:
        """Returns the failure that a job server's report names, if any, and forgets the others."""
        kept = dict(self._kept.copy())
        self._kept.clear()
        named = [kept[found] for found in _ID_IN_REPORT.findall(report) if found in kept]
        return named[-1]() if named else None
