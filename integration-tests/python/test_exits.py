"""However a program, its job server or a harness ends, nothing hangs and nothing is left."""

import logging
import os
import re
import sys

import apache_beam as beam
import grpc
import jobs
import pytest
from apache_beam.portability.api import beam_job_api_pb2, beam_job_api_pb2_grpc
from test_runner import processes_with, run_program

from streambox import _session

pytestmark = pytest.mark.full


def test_a_good_job_says_nothing(tmp_path):
    run = run_program(tmp_path, "with p: p | beam.Create('a b'.split()) | beam.Map(len)")

    # Beam warns through the root logger as it is imported.
    said = [line for line in run.stderr.splitlines() if not line.startswith("WARNING:root:")]
    assert (run.returncode, run.stdout, said) == (0, "", [])


def test_a_cancelled_harness_is_killed_although_it_holds_the_gil(tmp_path):
    def backtrack(_):
        (tmp_path / "harness").symlink_to(f"/proc/{os.getpid()}")
        re.match("(a+)+b", "a" * 100)

    p = jobs.pipeline()
    _ = p | beam.Impulse() | beam.Map(backtrack)
    result = p.run()
    jobs.until((tmp_path / "harness").exists)

    result.cancel()

    assert result.wait_until_finish() == "CANCELLED"
    jobs.until(lambda: not (tmp_path / "harness").exists())


def test_an_exception_cancels_a_job_on_another_server(tmp_path, job_endpoint):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    run = run_program(
        tmp_path,
        f"""
        import jobs
        result = jobs.start_endless("--job_endpoint={job_endpoint}")
        print(result._portable._job_id)
        raise KeyError
        """,
        TMPDIR=str(scratch),
        PYTHONPATH=os.pathsep.join(sys.path),
    )

    assert run.stderr.endswith("KeyError\n")
    with grpc.insecure_channel(job_endpoint, [("grpc.enable_http_proxy", 0)]) as channel:
        request = beam_job_api_pb2.GetJobStateRequest(job_id=run.stdout.strip())
        state = beam_job_api_pb2_grpc.JobServiceStub(channel).GetState(request).state
    assert state == beam_job_api_pb2.JobState.CANCELLED
    assert processes_with(str(scratch)) == []


def test_a_fork_does_not_wait_for_its_parents_stream(tmp_path):
    run = run_program(
        tmp_path,
        """
        import jobs, multiprocessing
        result = jobs.start_endless("--streambox_in_process")
        fork = multiprocessing.get_context("fork").Process()
        fork.start()
        fork.join()
        result.cancel()
        print(fork.exitcode, result.wait_until_finish())
        """,
        GRPC_ENABLE_FORK_SUPPORT="0",
        PYTHONPATH=os.pathsep.join(sys.path),
    )

    assert run.stdout == "0 CANCELLED\n", run.stderr


def test_a_killed_server_fails_its_job_and_is_replaced():
    result = jobs.start_endless()
    server = _session.current().job_server()._process
    server.kill()
    server.wait()

    with pytest.raises(RuntimeError, match="has lost its job server"):
        result.wait_until_finish()
    jobs.count_letters()


def test_a_log_handler_that_exits_blocks_no_harness(monkeypatch, capsys):
    def log_and_fail(_):
        logging.getLogger("fatal").critical("stop")
        print("x" * (1 << 22))
        raise KeyError("mine")

    handler = logging.Handler()
    handler.emit = lambda _: sys.exit(1)
    monkeypatch.setattr(logging.getLogger("fatal"), "handlers", [handler])

    with pytest.raises(KeyError, match="mine"), jobs.pipeline() as p:
        _ = p | beam.Impulse() | beam.Map(log_and_fail)

    assert len(capsys.readouterr().out) == (1 << 22) + 1
