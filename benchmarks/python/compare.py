"""Times the same Python programs on StreamBox, on Beam's other runners and as plain loops.

Any other option, such as --streambox_stages=fnapi, is passed to the jobs on StreamBox.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import startup
from process_tree import ProcessTree
from processes import ROOT, await_port, free_port, verdict
from workloads import WORKLOADS, Workload

# The loop's output is the right answer, so it always runs, and runs first.
_LOOP = "Plain loop"
_RUNNERS = ("StreamBox", "FnApiRunner", "Prism", "Flink")
_NAMES = ("startup", *WORKLOADS)
_WITH_SERVERS = ("Prism", "Flink")
# The FnApiRunner should take at least this many times as long as StreamBox.
_MIN_SPEED_UP = 6
# After start-up, StreamBox should use at most this many times the loop's processor time.
_MAX_COST_OVER_LOOP = 2.5
# A run on this many records is nearly all start-up.
_TINY_RECORDS = 8000
# StreamBox, the FnApiRunner and the loop are taken to have hung after this many times the limit.
_LIMITS_UNTIL_HUNG = 10
_HERE = Path(__file__).parent


class _Run(NamedTuple):
    seconds: float
    processor_seconds: float


def _server(runner: str, port: int) -> Sequence[str | Path]:
    if runner == "Prism":
        return [
            ROOT / "build/go/prism",
            f"--job_port={port}",
            "--serve_http=false",
            "--log_level=error",
        ]
    target = ROOT / "benchmarks/target"
    return [
        *("java", "-cp", f"{target}/benchmarks.jar:{(target / 'flink.classpath').read_text()}"),
        "io.streambox.benchmarks.jobs.FlinkJobServer",
        *("--job-host=127.0.0.1", f"--job-port={port}", "--artifact-port=0", "--expansion-port=0"),
        f"--flink-conf-dir={ROOT}/benchmarks/flink",
    ]


def _flags(runner: str, port: int) -> list[str]:
    if runner == "StreamBox":
        return ["--runner=streambox.StreamBoxRunner"]
    if runner == "FnApiRunner":
        # The DirectRunner would choose between this runner and Prism.
        return ["--runner=apache_beam.runners.portability.fn_api_runner.FnApiRunner"]
    flags = [
        "--runner=PortableRunner",
        f"--job_endpoint=127.0.0.1:{port}",
        "--environment_type=LOOPBACK",
    ]
    if runner == "Flink":
        cores = len(os.sched_getaffinity(0))
        flags += [
            *(f"--parallelism={cores}", f"--sdk_worker_parallelism={cores}"),
            "--experiments=use_loopback_process_worker=true",
            # --disable_metrics is left out, because with it Flink's job server never reports that
            # the job has ended.
            *("--faster_copy", "--object_reuse"),
            *("--max_bundle_size=1000000", "--max_bundle_time_mills=10000"),
            "--credential_factory_class=org.apache.beam.sdk.extensions.gcp.auth.NoopCredentialFactory",
        ]
    return flags


def _take_output(folder: Path) -> list[str]:
    """Returns the job's output lines, sorted, and deletes its files before the next run."""
    lines: list[str] = []
    for file in list(folder.glob("out-*")):
        lines += file.read_text().splitlines()
        file.unlink()
    return sorted(lines)


def _time_program(
    runner: str, workload: Workload, folder: Path, settings: argparse.Namespace
) -> _Run | None:
    """Times a program from starting its runner's server until the program has exited.

    Returns None if the program was cut off at the limit.
    """
    port = free_port()
    command: list[str | Path] = [sys.executable]
    if runner == _LOOP:
        command += [_HERE / "plain_loops.py", workload.name, folder]
    else:
        command += [_HERE / "job.py", workload.name, folder, *_flags(runner, port)]
    if runner == "StreamBox":
        command += settings.job_options
    has_server = runner in _WITH_SERVERS
    limit = settings.limit * (1 if has_server else _LIMITS_UNTIL_HUNG)
    with tempfile.TemporaryFile() as log, ProcessTree(log) as tree:
        start = time.monotonic()
        if has_server:
            await_port(port, tree.start(_server(runner, port)))
        status = tree.wait(tree.start(command), start + limit)
        seconds = time.monotonic() - start
        if status is None and has_server:
            return None
        if status != 0:
            log.seek(0)
            output = log.read().decode(errors="replace")
            ending = f"did not end in {limit} s" if status is None else "failed"
            sys.exit(f"error: {workload.name} {ending} on {runner}:\n{output}")
        if not has_server:
            # What the program leaves running is part of its cost.
            tree.wait_for_all(start + limit)
        return _Run(seconds, tree.processor_seconds())


def _measure(
    workload: Workload,
    records: int,
    runners: Iterable[str],
    rounds: int,
    settings: argparse.Namespace,
) -> dict[str, list[_Run]]:
    """Returns each runner's runs. A runner that was cut off has none, and is not run again.

    Prism or Flink is left out if its output is wrong.
    """
    runs: dict[str, list[_Run]] = {runner: [] for runner in (_LOOP, *runners)}
    cut_off = set()
    with tempfile.TemporaryDirectory(prefix="streambox-bench-") as name:
        folder = Path(name)
        workload.write_input(folder, records)
        expected = None
        for runner in list(runs) * rounds:
            if runner in cut_off or runner not in runs:
                continue
            run = _time_program(runner, workload, folder, settings)
            output = _take_output(folder)
            if expected is None:
                expected = output
            if run is None:
                cut_off.add(runner)
                runs[runner].clear()
            elif output == expected:
                runs[runner].append(run)
            elif runner in _WITH_SERVERS:
                wrong = len(set(output) ^ set(expected))
                print(f"  {runner:12} gave the wrong output: {wrong:,} lines are missing or extra")
                del runs[runner]
            else:
                sys.exit(f"error: {workload.name} gave the wrong output on {runner}")
    return runs


def _median(runs: list[_Run]) -> _Run:
    return _Run(*map(statistics.median, zip(*runs, strict=True)))


def _print_runs(runs: dict[str, list[_Run]], limit: int) -> None:
    for runner, its_runs in runs.items():
        if not its_runs:
            print(f"  {runner:12} cut off after {limit} s")
            continue
        median = _median(its_runs)
        line = f"  {runner:12} {median.seconds:6.1f} s"
        if len(its_runs) > 1:
            line += f" ({min(its_runs).seconds:.1f}-{max(its_runs).seconds:.1f})"
        line += f", {median.processor_seconds:6.1f} processor s"
        if "StreamBox" in runs and runner not in (_LOOP, "StreamBox"):
            ratio = median.seconds / _median(runs["StreamBox"]).seconds
            line += f"  {ratio:.2f}x StreamBox's time"
            if runner == "FnApiRunner":
                line += f", target {_MIN_SPEED_UP}x  {verdict(ratio >= _MIN_SPEED_UP)}"
        print(line, flush=True)


def _print_cost_over_loop(runs: dict[str, list[_Run]], tiny_runs: dict[str, list[_Run]]) -> None:
    ours, loop = (
        _median(runs[runner]).processor_seconds - _median(tiny_runs[runner]).processor_seconds
        for runner in ("StreamBox", _LOOP)
    )
    if min(ours, loop) <= 0:
        print("  The input is too small to tell processing from start-up")
        return
    print(
        f"  After start-up, StreamBox takes {ours:.1f} processor s: {ours / loop:.2f}x the loop's,"
        f" target at most {_MAX_COST_OVER_LOOP}x  {verdict(ours / loop <= _MAX_COST_OVER_LOOP)}",
        flush=True,
    )


def _compare(workload: Workload, settings: argparse.Namespace) -> None:
    records = max(_TINY_RECORDS, round(workload.records * settings.size))
    runners = [
        runner
        for runner in settings.runner or _RUNNERS
        # The FnApiRunner would run a stream as a batch.
        if not (workload.streaming and runner == "FnApiRunner")
    ]
    print(f"\n{workload.name}, {records:,} records, median of {settings.rounds}", flush=True)
    runs = _measure(workload, records, runners, settings.rounds, settings)
    _print_runs(runs, settings.limit)
    if "StreamBox" in runners and not workload.stateful and not workload.streaming:
        tiny_runs = _measure(workload, _TINY_RECORDS, ["StreamBox"], settings.rounds, settings)
        _print_cost_over_loop(runs, tiny_runs)


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench python", description=__doc__)
    parser.add_argument("--workload", action="append", choices=_NAMES, help="default: all")
    parser.add_argument(
        "--runner", action="append", choices=_RUNNERS, help="default: all; the loop always runs"
    )
    parser.add_argument("--rounds", type=int, default=1, choices=range(1, 101), metavar="N")
    parser.add_argument("--size", type=float, default=1, help="a factor for the number of records")
    parser.add_argument(
        "--limit", type=int, default=100, help="the seconds after which Prism and Flink are cut off"
    )
    settings, job_options = parser.parse_known_args()
    settings.job_options = job_options
    # This is set so that the other runners' harnesses can import the job's modules.
    os.environ["PYTHONPATH"] = os.pathsep.join([str(_HERE), *sys.path])
    print(f"{len(os.sched_getaffinity(0))} cores, Python {sys.version.split()[0]}")
    if "StreamBox" in (settings.runner or _RUNNERS):
        # The first job after an installation makes the class-data archive that later ones use.
        _measure(WORKLOADS["wordcount"], _TINY_RECORDS, ["StreamBox"], 1, settings)
    for name in settings.workload or _NAMES:
        if name == "startup":
            startup.main()
        else:
            _compare(WORKLOADS[name], settings)


if __name__ == "__main__":
    main()
