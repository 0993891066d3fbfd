"""The processes that this one has started for its jobs. They end when it does."""

import atexit
import contextlib
import importlib
import os
import shutil
import sys
import threading
import traceback
from pathlib import Path

import grpc

from streambox._harnesses import Harnesses
from streambox._job_server import PrivateJobServer
from streambox._result import Result

_may_prestart = True


def never_prestart() -> None:
    """A harness calls this, since a module that it imports may make a pipeline and not run it."""
    global _may_prestart
    _may_prestart = False


class Session:
    """Owns the job servers and the process that forks harnesses. Thread-safe.

    Each process is started when it is first needed, and again if it has died. It may also be
    prestarted, so that it loads while the program builds its pipeline.
    """

    def __init__(self) -> None:
        self.pid = os.getpid()
        self._lock = threading.Lock()
        self._servers: dict[tuple[str, ...], PrivateJobServer] = {}
        self._harnesses: Harnesses | None = None
        # The prestarted processes that have not been used yet, and what each one inherited.
        self._prestarted: dict[PrivateJobServer | Harnesses, object] = {}
        # The jobs that may still be running, and the folders of their harnesses' files.
        self._jobs: dict[Result, set[Path]] = {}
        self._error_before_last_job = _last_error()

    def prestart_job_server(self) -> None:
        """Starts the job server if it can. Any error is left for the first job to raise."""
        with self._lock, contextlib.suppress(OSError, RuntimeError, ValueError):
            if _may_prestart and () not in self._servers:
                self._servers[()] = PrivateJobServer(())
                self._prestarted[self._servers[()]] = _inheritance()

    def prestart_harnesses(self) -> None:
        """Starts the process that forks harnesses. Any error is left for the first job to raise."""
        with self._lock, contextlib.suppress(OSError):
            if _may_prestart and self._harnesses is None:
                self._harnesses = Harnesses()
                self._prestarted[self._harnesses] = _inheritance()

    def _is_usable(self, process: PrivateJobServer | Harnesses) -> bool:
        """Whether it is alive and, if it was prestarted, is as one started now would be."""
        inherited = self._prestarted.pop(process, None)
        return process.is_alive() and (inherited is None or inherited == _inheritance())

    def job_server(self, jars: tuple[str, ...] = ()) -> PrivateJobServer:
        """Returns the server whose expansion service also knows the transforms in ``jars``."""
        with self._lock:
            if jars in self._servers and not self._is_usable(self._servers[jars]):
                self._servers.pop(jars).stop()
            if jars not in self._servers:
                self._servers[jars] = PrivateJobServer(jars)
            return self._servers[jars]

    def harnesses(self) -> Harnesses:
        with self._lock:
            if self._harnesses is not None and not self._is_usable(self._harnesses):
                self._harnesses.stop()
                self._harnesses = None
            self._harnesses = self._harnesses or Harnesses()
            return self._harnesses

    def job_folders(self, commands: list[str]) -> set[Path]:
        """Returns the job's folder for each of these commands that starts one of our harnesses."""
        with self._lock:
            harnesses = self._harnesses
        return {Path(each).parent for each in commands if harnesses and harnesses.owns(each)}

    def watch(self, result: Result, job_folders: set[Path]) -> None:
        """Records a submitted job, to be awaited at exit unless the user sees its outcome first.

        It also forgets the earlier jobs that the user has seen end, and removes their files.
        """
        with self._lock:
            for earlier in [job for job in self._jobs if job.outcome_seen and job.has_ended()]:
                for folder in self._jobs.pop(earlier):
                    shutil.rmtree(folder, ignore_errors=True)
            self._jobs[result] = job_folders
            self._error_before_last_job = _last_error()

    def keep_thread_pools_for(self, result: Result) -> None:
        """Has the exit wait for a watched job sooner, because its harnesses run in this process.

        By the time that `end` is called, the thread pools that a harness needs refuse new work.
        """

        def await_end() -> None:
            if result in self._jobs_to_await():
                result.await_end()

        # These handlers run in reverse order, and this import registers the one that stops pools.
        importlib.import_module("concurrent.futures.thread")
        threading._register_atexit(await_end)  # type: ignore[attr-defined]

    def _jobs_to_await(self) -> list[Result]:
        """Returns the jobs for which the exit waits, so that no failure is lost.

        There are none if an exception has gone uncaught since the last was submitted. Nor are there
        any in a fork, which inherits the exit handlers but not the threads that follow the jobs.
        """
        if os.getpid() != self.pid or _last_error() is not self._error_before_last_job:
            return []
        with self._lock:
            return [job for job in self._jobs if not job.outcome_seen]

    def end(self) -> None:
        """Waits for the jobs whose outcome the user has not seen, and stops the processes."""
        # A fork inherits this exit handler, but does not own the processes.
        if os.getpid() != self.pid:
            return
        try:
            outcomes = [_succeeds(job) for job in self._jobs_to_await()]
        finally:
            self._stop_processes()
        if not all(outcomes):
            sys.stdout.flush()
            # An exit handler has no other way to set the status.
            os._exit(1)

    def _stop_processes(self) -> None:
        for server in self._servers.values():
            server.stop()
        # A job on any other server cannot go on without its harnesses.
        for job, harness_folders in list(self._jobs.items()):
            if harness_folders and not job.has_ended():
                with contextlib.suppress(grpc.RpcError):
                    job.cancel()
        if self._harnesses is not None:
            self._harnesses.stop()


def _inheritance() -> object:
    """Returns what a process that was started now would take from this one."""
    return os.getcwd(), dict(os.environ)


def _last_error() -> object:
    """Returns the last exception that ended the program or an interactive statement, if any."""
    return getattr(sys, "last_value", None)


def _succeeds(result: Result) -> bool:
    try:
        result.await_at_exit()
    except Exception:
        traceback.print_exc()
        return False
    return True


_current: Session | None = None
_current_lock = threading.Lock()


def current() -> Session:
    global _current
    with _current_lock:
        # A fork cannot use its parent's processes, because it has closed its pipes to them.
        if _current is None or _current.pid != os.getpid():
            _current = Session()
            atexit.register(_current.end)
        return _current
