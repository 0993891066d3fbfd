"""Times a whole program that runs a trivial pipeline, on StreamBox and on the FnApiRunner."""

import re
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from process_tree import ProcessTree
from processes import verdict

_STREAMBOX = "--runner=streambox.StreamBoxRunner"
# It is named because Beam's default runner may try to download Prism.
_FN_API_RUNNER = "--runner=apache_beam.runners.portability.fn_api_runner.FnApiRunner"
_MAX_EXTRA_SECONDS = 1.5
_MAX_SECOND_JOB_SECONDS = 0.5
_TIMEOUT_SECONDS = 120
_ROUNDS = 3


class _Run(NamedTuple):
    seconds: float
    processor_seconds: float
    last_start_seconds: float


def _run(runner: str, jobs: int = 1) -> _Run:
    program = Path(__file__).with_name("trivial_jobs.py")
    with tempfile.TemporaryFile() as log, ProcessTree(log) as tree:
        began = time.monotonic()
        deadline = began + _TIMEOUT_SECONDS
        status = tree.wait(tree.start([sys.executable, program, str(jobs), runner]), deadline)
        seconds = time.monotonic() - began
        # A first run leaves a process behind, which makes the class-data archive.
        tree.wait_for_all(deadline)
        log.seek(0)
        output = log.read().decode(errors="replace")
        if status != 0:
            raise RuntimeError(f"The trivial pipeline failed with {runner}:\n{output}")
        starts = re.findall(r"started after (\S+)", output)
        return _Run(seconds, tree.processor_seconds(), float(starts[-1]))


def _median(runs: list[_Run]) -> _Run:
    return _Run(*map(statistics.median, zip(*runs, strict=True)))


def _describe(name: str, run: _Run) -> str:
    return f"  {name:22} {run.seconds:5.2f} s, {run.processor_seconds:5.2f} processor s"


def main() -> None:
    print(f"\nA trivial pipeline, median of {_ROUNDS}", flush=True)
    # With a cache folder of its own, the first run is always one without a class-data archive.
    with (
        tempfile.TemporaryDirectory() as cache,
        mock.patch.dict("os.environ", XDG_CACHE_HOME=cache),
    ):
        first = _run(_STREAMBOX)
        rounds = [
            (_run(_FN_API_RUNNER), _run(_STREAMBOX), _run(_STREAMBOX, jobs=2))
            for _ in range(_ROUNDS)
        ]
    theirs, ours, two_jobs = (_median(list(runs)) for runs in zip(*rounds, strict=True))
    extra, second = ours.seconds - theirs.seconds, two_jobs.last_start_seconds
    print(_describe("FnApiRunner", theirs))
    print(
        f"{_describe('StreamBox', ours)}  {extra:.2f} s longer,"
        f" target at most {_MAX_EXTRA_SECONDS} s  {verdict(extra <= _MAX_EXTRA_SECONDS)}"
    )
    print(f"{_describe('StreamBox, first ever', first)}  once, with the making of the archive")
    print(
        f"  A second job reaches its first element {second:.2f} s after its pipeline is made,"
        f" target under {_MAX_SECOND_JOB_SECONDS} s  {verdict(second < _MAX_SECOND_JOB_SECONDS)}",
        flush=True,
    )


if __name__ == "__main__":
    main()
