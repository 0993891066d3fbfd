"""Tells each request.py how its harness ended, which only the harness's parent can know."""

import contextlib
import os
import select
import signal
import socket
from typing import Any

# Shells and the JVM give a process that a signal ended this status, plus the signal's number.
_SIGNALLED = 128


class Children:
    """The harnesses that this process has forked. Only its main thread may use this."""

    def __init__(self) -> None:
        self._requesters: dict[int, socket.socket] = {}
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
        """Waits until some of the files can be read, and returns those. It reaps meanwhile."""
        while True:
            ready = select.select([*files, self._signals], [], [])[0]
            if self._signals not in ready:
                return ready
            self._signals.recv(4096)
            self._reap(os.WNOHANG)

    def wait(self) -> None:
        """Returns once the last child has gone."""
        self._reap(0)

    def _reap(self, options: int) -> None:
        for pid in list(self._requesters):
            reaped, status = os.waitpid(pid, options)
            if reaped:
                code = os.waitstatus_to_exitcode(status)
                with self._requesters.pop(pid) as requester, contextlib.suppress(OSError):
                    requester.sendall(bytes([code if code >= 0 else _SIGNALLED - code]))
