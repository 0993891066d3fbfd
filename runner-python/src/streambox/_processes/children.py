"""Ties each harness to the request.py that stands in for it, as only the harness's parent can."""

import contextlib
import os
import select
import signal
import socket
import time
from typing import Any

# Shells and the JVM give a process that a signal ended this status, plus the signal's number.
_SIGNALLED = 128
# How long DoFns have to be torn down once request.py has exited, which happens when the job server
# kills it after a job has failed or been cancelled.
_GRACE_SECONDS = 5


class Children:
    """The harnesses that this process has forked. Only its main thread may use this.

    When a harness ends, its requester is sent the exit status. When a requester ends, its harness
    is killed after a grace period. A harness could not do that itself while user code held the GIL.
    """

    def __init__(self) -> None:
        self._requesters: dict[int, socket.socket] = {}
        # The times at which children are to be killed.
        self._deadlines: dict[int, float] = {}
        # Python writes a byte to the second of this pair for each signal that has a handler.
        self._signals, self._wakeup = socket.socketpair()
        self._wakeup.setblocking(False)
        signal.set_wakeup_fd(self._wakeup.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def fork(self, requester: socket.socket) -> int:
        """Returns what `os.fork` does. The caller may close `requester` in the parent."""
        pid = os.fork()
        if pid == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.set_wakeup_fd(-1)
            for inherited in (self._signals, self._wakeup, *self._requesters.values()):
                inherited.close()
        else:
            self._requesters[pid] = requester.dup()
        return pid

    def select(self, files: list[Any]) -> list[Any]:
        """Looks after the children until some of the files can be read, and returns those."""
        while not (ready := self._poll(files)):
            pass
        return ready

    def stop(self) -> None:
        """Gives every child the grace period, and returns once the last has gone."""
        for pid in self._requesters:
            self._deadlines.setdefault(pid, time.monotonic() + _GRACE_SECONDS)
        while self._requesters:
            self._poll([])

    def _poll(self, files: list[Any]) -> list[Any]:
        """Waits for the next event or deadline, and returns those of the files that can be read."""
        poller = select.poll()
        for file in (*files, self._signals):
            poller.register(file, select.POLLIN)
        for pid in self._requesters.keys() - self._deadlines.keys():
            # The request itself is for the child to read.
            poller.register(self._requesters[pid], select.POLLHUP)
        first = min(self._deadlines.values(), default=None)
        millis = None if first is None else max(first - time.monotonic(), 0) * 1000
        ready = dict(poller.poll(millis))
        if self._signals.fileno() in ready:
            self._signals.recv(4096)
        for pid, requester in list(self._requesters.items()):
            if requester.fileno() in ready:
                self._deadlines[pid] = time.monotonic() + _GRACE_SECONDS
            self._reap(pid)
        return [file for file in files if file.fileno() in ready]

    def _reap(self, pid: int) -> None:
        """Forgets a child that has ended, or kills and forgets one whose deadline has passed."""
        is_overdue = pid in self._deadlines and self._deadlines[pid] <= time.monotonic()
        if is_overdue:
            os.kill(pid, signal.SIGKILL)
        reaped, status = os.waitpid(pid, 0 if is_overdue else os.WNOHANG)
        if reaped:
            self._deadlines.pop(pid, None)
            code = os.waitstatus_to_exitcode(status)
            with self._requesters.pop(pid) as requester, contextlib.suppress(OSError):
                requester.sendall(bytes([code if code >= 0 else _SIGNALLED - code]))
