"""The Go SDK's tests of Beam's primitives, with its harness in the tests' own process."""

import subprocess

import pytest
from servers import ROOT, job_server

pytestmark = [pytest.mark.full, pytest.mark.timeout(900)]

_PROGRAM = ROOT / "build" / "go" / "primitives.test"

_NOT_RUN = {
    # This test never ends unless its job is drained, so test_draining runs it on its own server.
    "TestDrain",
    # This test uses up the machine's memory and expects a heap dump, which only Beam's container
    # makes.
    "TestOomParDo",
}

# These tests still run, and must fail with these messages.
_KNOWN_FAILURES = {
    # It expects a second pane from a trigger that does not repeat. Beam's integration.go keeps it
    # from every runner.
    "TestTriggerAfterProcessingTime": "2 missing entries",
}


def runner_flags(endpoint):
    return ["--runner=universal", f"--endpoint={endpoint}", "--environment_type=LOOPBACK"]


def check(name, endpoint):
    """Runs one Go test against a job server, and expects it to pass or to fail as is known."""
    run = subprocess.run(
        [_PROGRAM, "-test.v", "-test.timeout=60s", f"-test.run=^{name}$", *runner_flags(endpoint)],
        capture_output=True,
        text=True,
        errors="replace",
    )
    assert _KNOWN_FAILURES.get(name, f"--- PASS: {name} ") in run.stdout, run.stderr


def test_primitives(job_endpoint, subtests):
    listing = subprocess.run(
        [_PROGRAM, "-test.list=^Test"], capture_output=True, text=True, check=True
    )
    names = listing.stdout.split()
    # The count is fixed so that no test can drop out unnoticed.
    assert len(names) == 64
    for name in sorted(set(names) - _NOT_RUN):
        with subtests.test(name):
            check(name, job_endpoint)


def test_draining():
    with job_server("--streamboxDrain") as server:
        check("TestDrain", server.address)


def test_groups_of_ten_times_the_budget(tmp_path):
    program = tmp_path / "large_groups"
    module = ROOT / "integration-tests" / "go"
    subprocess.run(["go", "-C", module, "build", "-o", program, "large_groups.go"], check=True)
    with job_server("--streamboxMemory=16m") as server:
        subprocess.run([program, *runner_flags(server.address)], check=True)
