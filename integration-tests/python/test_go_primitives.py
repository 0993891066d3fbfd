"""The Go SDK's tests of Beam's primitives, with its harness in the tests' own process."""

import subprocess

import pytest
from servers import ROOT

pytestmark = [pytest.mark.full, pytest.mark.timeout(900)]

_PROGRAM = ROOT / "build" / "go" / "primitives.test"

_NOT_RUN = {
    # It never ends unless it is drained, and the runner cannot drain a job.
    "TestDrain",
    # It uses up the machine's memory, and expects a heap dump. Beam's container makes those.
    "TestOomParDo",
}

# They still run, and must fail with these words.
_KNOWN_FAILURES = {
    # It expects a second pane from a trigger that does not repeat. Beam's integration.go keeps it
    # from every runner.
    "TestTriggerAfterProcessingTime": "2 missing entries",
}


def test_primitives(job_endpoint, subtests):
    listing = subprocess.run(
        [_PROGRAM, "-test.list=^Test"], capture_output=True, text=True, check=True
    )
    names = listing.stdout.split()
    assert len(names) == 64
    flags = ["--runner=universal", f"--endpoint={job_endpoint}", "--environment_type=LOOPBACK"]
    for name in sorted(set(names) - _NOT_RUN):
        with subtests.test(name):
            run = subprocess.run(
                [_PROGRAM, "-test.v", "-test.timeout=60s", f"-test.run=^{name}$", *flags],
                capture_output=True,
                text=True,
                errors="replace",
            )
            assert _KNOWN_FAILURES.get(name, f"--- PASS: {name} ") in run.stdout, run.stderr
