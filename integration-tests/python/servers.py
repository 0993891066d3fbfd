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
def _serving(*command):
    """Runs a server, whose first line of output has its address and the URL of any job page."""
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            line = process.stdout.readline()
            ready = re.search(r"is listening on (\S+)", line)
            assert ready, f"{command} did not start: {line}"
            process.address = ready[1]
            process.page = line.partition("its page at ")[2].strip()
            threading.Thread(
                target=sys.__stdout__.writelines, args=[process.stdout], daemon=True
            ).start()
            yield process
        finally:
            process.terminate()
            # A process that a test has frozen with SIGSTOP must run again to exit.
            process.send_signal(signal.SIGCONT)
            process.wait()


def job_server(*flags, prefix=()):
    """A context manager that yields the process, with the attributes ``address`` and ``page``."""
    return _serving(
        *prefix, program("streambox-job-server"), "--job-port=0", "--exit-with-stdin", *flags
    )


def worker(*flags, prefix=()):
    """Like ``job_server``. ``prefix`` is a wrapper command, such as ``as_user`` returns."""
    return _serving(*prefix, program("streambox-worker"), "--listen=127.0.0.1:0", *flags)


def as_user(user):
    """A command prefix that runs a program as a user, who may still read the tests' files."""
    return [
        "setpriv",
        f"--reuid={user}",
        "--inh-caps=+dac_override",
        "--ambient-caps=+dac_override",
    ]


def tunnel(user, port):
    """Starts a proxy. A client of the proxy's ``address`` reaches the port as that user."""
    return _serving(sys.executable, Path(__file__).with_name("tunnel.py"), str(user), str(port))


@contextlib.contextmanager
def flink_cluster():
    """Starts a Flink cluster that has two slots."""
    module = ROOT / "benchmarks"
    libraries = (module / "target" / "streambox.classpath").read_text().strip()
    classpath = f"{module / 'target' / 'benchmarks.jar'}:{libraries}"
    launcher = "io.streambox.benchmarks.driver.LocalCluster"
    with _serving("java", "-cp", classpath, launcher, module) as process:
        try:
            yield process
        finally:
            # The launcher stops the cluster's processes when its standard input closes.
            process.stdin.close()
            process.wait()
