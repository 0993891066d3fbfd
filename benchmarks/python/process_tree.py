"""Measures the processor time of programs and of all their descendants, on Linux."""

import contextlib
import ctypes
import os
import select
import signal
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO

_PR_SET_CHILD_SUBREAPER = 36
_SAMPLE_SECONDS = 0.05
# The positions of these fields in /proc/PID/stat, counted from the one after the command's name.
_STATE, _PARENT, _USER_TICKS, _SYSTEM_TICKS = 0, 1, 11, 12


class ProcessTree(contextlib.AbstractContextManager["ProcessTree"]):
    """Owns every descendant of this process, and kills those that are left when the context ends.

    The kernel's totals for children leave out a process whose parent does not wait for it, so the
    times are sampled. Up to one interval is lost for each process that is not our own child.
    Only one tree may be open at a time, on one thread.
    """

    def __init__(self, log: IO[bytes]) -> None:
        # A process that outlives its parent then becomes our child, and so stays in the tree.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self._log = log
        self._started: list[subprocess.Popen[bytes]] = []
        self._ticks: dict[int, int] = {}
        self._unrelated = self._all_processes()

    def start(self, command: Sequence[str | Path]) -> subprocess.Popen[bytes]:
        self._started.append(subprocess.Popen(command, stdout=self._log, stderr=self._log))
        return self._started[-1]

    def wait(self, process: subprocess.Popen[bytes], deadline: float) -> int | None:
        """Returns the exit status, or None if time.monotonic() reaches the deadline first."""
        with open(os.pidfd_open(process.pid)) as exited:
            while time.monotonic() < deadline:
                has_exited = select.select([exited], [], [], _SAMPLE_SECONDS)[0]
                self._sample()
                if has_exited:
                    return process.wait()
        return None

    def wait_for_all(self, deadline: float) -> None:
        while self._sample() and time.monotonic() < deadline:
            time.sleep(_SAMPLE_SECONDS)

    def processor_seconds(self) -> float:
        return sum(self._ticks.values()) / os.sysconf("SC_CLK_TCK")

    def __exit__(self, *exception: object) -> None:
        while running := self._sample():
            for pid in running:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(_SAMPLE_SECONDS)
        for process in self._started:
            process.wait()
        with contextlib.suppress(ChildProcessError):
            while True:
                os.wait()

    @staticmethod
    def _all_processes() -> set[int]:
        return {int(name) for name in os.listdir("/proc") if name.isdigit()}

    def _sample(self) -> list[int]:
        """Records the time of each descendant, and returns those that have not exited."""
        stats = {}
        for pid in self._all_processes() - self._unrelated:
            with contextlib.suppress(OSError):
                stats[pid] = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        descendants = [os.getpid()]
        for parent in descendants:
            descendants += [pid for pid, stat in stats.items() if int(stat[_PARENT]) == parent]
        for pid in descendants[1:]:
            self._ticks[pid] = int(stats[pid][_USER_TICKS]) + int(stats[pid][_SYSTEM_TICKS])
        return [pid for pid in descendants[1:] if stats[pid][_STATE] != b"Z"]
