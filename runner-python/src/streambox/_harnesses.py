"""Gives a job server a command that starts an SDK harness under this interpreter."""

import json
import logging
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from apache_beam.internal import pickler
from apache_beam.runners.internal import names

from streambox._forks import close_in_forks

_HERE = Path(__file__).parent
_LOG = logging.getLogger(__name__)


class Harnesses:
    """Owns a process that has imported Beam once, and forks a harness for each request.

    A harness then starts in milliseconds rather than seconds. The submitting process cannot fork
    harnesses itself, because it has started gRPC's threads.
    """

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="streambox-"))
        self._socket = self._folder / "socket"
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(self._socket))
            listener.listen(socket.SOMAXCONN)
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    str(_HERE / "_processes" / "forker.py"),
                    str(listener.fileno()),
                    str(self._folder),
                ],
                stdin=subprocess.PIPE,
                pass_fds=[listener.fileno()],
                env=_environment_variables() | {"PYTHONPATH": os.pathsep.join(_import_path())},
                start_new_session=True,
            )
        self._has_had_job = False
        # The process exits when its standard input closes, so no fork may keep that open.
        close_in_forks(self._process.stdin)

    def command(self, save_main_session: bool) -> str:
        """Returns the path of a script that starts a harness for one job.

        The job's harnesses get this process's current working folder, environment variables and
        import path.
        """
        self._has_had_job = True
        job_folder = Path(tempfile.mkdtemp(dir=self._folder))
        # With cloudpickle, Beam's saved session holds only the coders and schemas that have been
        # registered, so it is saved even if the user did not ask for it.
        if save_main_session or pickler.is_currently_cloudpickle():
            _save_session(
                job_folder / "staged" / names.PICKLED_MAIN_SESSION_FILE, save_main_session
            )
        _save_main_classes(job_folder / "main")
        settings = {
            "folder": os.getcwd(),
            "variables": _environment_variables(),
            "import_path": _import_path(),
        }
        (job_folder / "settings.json").write_text(json.dumps(settings))
        words = [
            sys.executable,
            # -I and -S skip the environment's settings and site packages, so the script starts
            # fast.
            "-I",
            "-S",
            str(_HERE / "_processes" / "request.py"),
            str(self._socket),
            str(job_folder),
        ]
        script = job_folder / "harness"
        script.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n'))
        script.chmod(0o700)
        return str(script)

    def owns(self, command: str) -> bool:
        """Whether the command is from here, in which case it is in its job's folder."""
        return Path(command).parent.parent == self._folder

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        # The process notices its standard input close only once it has imported Beam.
        if not self._has_had_job:
            self._process.kill()
        self._process.communicate()
        shutil.rmtree(self._folder, ignore_errors=True)


def _save_session(file: Path, is_required: bool) -> None:
    file.parent.mkdir()
    try:
        pickler.dump_session(str(file))
    except Exception:
        file.unlink(missing_ok=True)
        if is_required:
            raise
        _LOG.warning("Harnesses will lack the registered coders and schemas", exc_info=True)


def _save_main_classes(folder: Path) -> None:
    """Saves the classes of ``__main__`` for the harnesses to load.

    Beam's fallback coder pickles an element's class by name, so a harness must be able to find it.
    """
    folder.mkdir()
    for name, value in list(vars(sys.modules["__main__"]).items()):
        if isinstance(value, type) and value.__module__ == "__main__" and name.isidentifier():
            try:
                (folder / name).write_bytes(pickler.dumps(value))
            except Exception:
                _LOG.debug("Harnesses will lack the class %s", name, exc_info=True)


def _environment_variables() -> dict[str, str]:
    # gRPC's fork handlers can abort a process that a DoFn starts, so they are off by default.
    return {"GRPC_ENABLE_FORK_SUPPORT": "0", **os.environ}


def _import_path() -> list[str]:
    return [os.path.abspath(entry) for entry in sys.path]
