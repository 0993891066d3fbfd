"""Options and fixtures of all the Python tests. A test marked ``full`` runs only with --full."""

import contextlib
import signal
from pathlib import Path

import pytest
import servers


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="Also run the tests that are marked so")
    parser.addoption("--through-worker", action="store_true", help="Run the engine in a worker")


def pytest_configure():
    # A shell starts a background command with SIGINT ignored. The programs that the tests interrupt
    # would inherit that, unless this process has a handler of its own.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        items[:] = [item for item in items if not item.get_closest_marker("full")]


@pytest.fixture(scope="session")
def job_endpoint(request):
    """The address of a job server that the tests share."""
    with contextlib.ExitStack() as running:
        flags = []
        if request.config.getoption("--through-worker"):
            flags = [f"--streamboxWorker={running.enter_context(servers.worker()).address}"]
        yield running.enter_context(servers.job_server(*flags)).address


@pytest.fixture(scope="session")
def sql_jars():
    """Beam SQL, and those of the jars that it needs which the job server does not have."""
    target = servers.ROOT / "runner-java" / "job-server" / "target"
    own = (target / "runtime.classpath").read_text().split(":")
    return [
        Path(jar) for jar in (target / "test.classpath").read_text().split(":") if jar not in own
    ]
