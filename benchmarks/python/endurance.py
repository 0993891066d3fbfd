"""Runs many jobs through one job server and worker.

It also times how soon each of the two detects that the other has gone.
"""

import argparse
import contextlib
import logging
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing.util import assert_that, equal_to
from processes import ROOT, await_port, free_port, running, verdict

# Over the second half of the jobs, each measure of a footprint may grow by this factor.
_MAX_GROWTH = 1.1
# It may also grow by this much more, because thread pools start and stop idle threads.
_SLACK = 4
_MAX_SECONDS_TO_NOTICE = 10
# The heap is touched at the start, so that its first use does not look like growth.
_HEAP = "-Xms192m -Xmx192m -XX:+AlwaysPreTouch"
_KEYS = 10_000


class Servers(NamedTuple):
    job_server: subprocess.Popen[bytes]
    worker: subprocess.Popen[bytes]
    flags: list[str]


class Footprint(NamedTuple):
    resident_mib: int
    threads: int
    descriptors: int


def _footprint(process: subprocess.Popen[bytes]) -> Footprint:
    proc = Path(f"/proc/{process.pid}")
    [resident_kib] = re.findall(r"VmRSS:\s*(\d+)", (proc / "status").read_text())
    return Footprint(
        int(resident_kib) >> 10, len(os.listdir(proc / "task")), len(os.listdir(proc / "fd"))
    )


@contextlib.contextmanager
def _servers() -> Iterator[Servers]:
    programs, job_port, worker_port = ROOT / "dist/bin", free_port(), free_port()
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryFile() as log,
        running(
            [programs / "streambox-worker", f"--listen=127.0.0.1:{worker_port}"], log
        ) as worker,
        running(
            [
                "env",
                f"JAVA_OPTS={_HEAP} {os.environ.get('JAVA_OPTS', '')}",
                programs / "streambox-job-server",
                f"--job-port={job_port}",
                f"--artifacts-dir={folder}",
                f"--streamboxWorker=127.0.0.1:{worker_port}",
            ],
            log,
        ) as server,
    ):
        await_port(worker_port, worker)
        await_port(job_port, server)
        yield Servers(
            server,
            worker,
            ["--runner=streambox.StreamBoxRunner", f"--job_endpoint=127.0.0.1:{job_port}"],
        )


def _start(servers: Servers, per_group: Any) -> Any:
    """Starts a job that calls ``per_group`` on each group, and passes if each call gives 1."""
    pipeline = beam.Pipeline(options=PipelineOptions(servers.flags))
    total = (
        pipeline
        | beam.Impulse()
        | beam.FlatMap(lambda _: ((key, bytes(100)) for key in range(_KEYS)))
        | beam.GroupByKey()
        | beam.Map(per_group)
        | beam.CombineGlobally(sum)
    )
    assert_that(total, equal_to([_KEYS]))
    return pipeline.run()


def _start_stuck(servers: Servers) -> Any:
    """Starts a job whose user code sleeps, and returns its result once the sleep has begun."""
    with tempfile.TemporaryDirectory() as folder:

        def sleep(_: object) -> None:
            with contextlib.suppress(FileNotFoundError):
                Path(folder, "asleep").touch()
            time.sleep(3600)

        result = _start(servers, sleep)
        while not os.listdir(folder):
            time.sleep(0.01)
        return result


def _run_one(servers: Servers, number: int) -> None:
    if number % 20 == 5:
        _start_stuck(servers).cancel()
    elif number % 20 == 15:
        try:
            _start(servers, lambda _: 1 / 0).wait_until_finish()
        except RuntimeError as failure:
            if "ZeroDivisionError" not in str(failure):
                raise
    else:
        _start(servers, lambda _: 1).wait_until_finish()


def _report_growth(jobs: int) -> None:
    sample_points = (jobs // 4, jobs // 2, jobs)
    seen: dict[str, list[Footprint]] = {"job server": [], "worker": []}
    with _servers() as servers:
        for number in range(1, jobs + 1):
            _run_one(servers, number)
            if number in sample_points:
                seen["job server"].append(_footprint(servers.job_server))
                seen["worker"].append(_footprint(servers.worker))
    print(f"After {sample_points} jobs, of which one in 20 fails and one in 20 is cancelled")
    for name, footprints in seen.items():
        for measure, values in zip(Footprint._fields, zip(*footprints, strict=True), strict=True):
            is_flat = values[-1] <= values[-2] * _MAX_GROWTH + _SLACK
            print(f"  {name:11} {measure:13} {values!s:20} {verdict(is_flat)}", flush=True)


def _seconds_to_notice_lost_worker(how: signal.Signals) -> float:
    with _servers() as servers:
        result = _start_stuck(servers)
        servers.worker.send_signal(how)
        start = time.monotonic()
        with contextlib.suppress(RuntimeError):
            result.wait_until_finish()
        return time.monotonic() - start


def _seconds_to_notice_lost_job_server(how: signal.Signals) -> float:
    """Watches the worker's descriptors, since it closes a job's socket as it gives the job up."""
    with _servers() as servers:
        # The job is never going to end, so the Python runner must not wait for it at exit.
        _start_stuck(servers).outcome_seen = True
        open_during_job = _footprint(servers.worker).descriptors
        servers.job_server.send_signal(how)
        start = time.monotonic()
        while _footprint(servers.worker).descriptors >= open_during_job:
            time.sleep(0.01)
        return time.monotonic() - start


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench servers", description=__doc__)
    parser.add_argument("--jobs", type=int, default=200, choices=range(4, 100_001), metavar="N")
    jobs = parser.parse_args().jobs
    logging.disable(logging.ERROR)
    _report_growth(jobs)
    print(f"Seconds until the other side gives a job up, target under {_MAX_SECONDS_TO_NOTICE}")
    for name, measure in [
        ("worker", _seconds_to_notice_lost_worker),
        ("job server", _seconds_to_notice_lost_job_server),
    ]:
        for how in (signal.SIGKILL, signal.SIGSTOP):
            seconds = measure(how)
            is_soon = seconds < _MAX_SECONDS_TO_NOTICE
            print(f"  {name:11} {how.name:8} {seconds:4.1f}  {verdict(is_soon)}", flush=True)


if __name__ == "__main__":
    main()
