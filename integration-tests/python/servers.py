"""Starts the programs in dist/bin."""

import contextlib
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def program(name):
    return ROOT / "dist" / "bin" / name


@contextlib.contextmanager
def _serving(name, flags, prefix=()):
    command = [*prefix, program(name), *flags]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            line = process.stdout.readline()
            ready = re.search(r"is listening on (\S+)", line)
            assert ready, f"{name} did not start: {line}"
            process.address = ready[1]
            threading.Thread(
                target=sys.__stdout__.writelines, args=[process.stdout], daemon=True
            ).start()
            yield process
        finally:
            process.terminate()
            process.send_signal(signal.SIGCONT)
            process.wait()


def job_server(*flags):
    """A context whose value is the process, with its ``address``."""
    return _serving("streambox-job-server", ["--job-port=0", "--exit-with-stdin", *flags])


def worker(*flags, prefix=()):
    """``prefix`` is a command that runs the rest of its line."""
    return _serving("streambox-worker", ["--listen=127.0.0.1:0", *flags], prefix)
