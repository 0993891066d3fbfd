"""``--streambox_in_process``. What users' own tests need of it is in test_users_tests.py."""

import logging
import os
import threading

import apache_beam as beam
import grpc
import jobs
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability.api import beam_fn_api_pb2, beam_fn_api_pb2_grpc
from apache_beam.testing.util import assert_that, equal_to
from test_runner import run_program

from streambox._compiled import loops
from streambox._failures import Failures
from streambox._in_process import WorkerPool

FLAG = "--streambox_in_process"


def where(_):
    return os.getpid(), loops.running_step() is not None


@pytest.mark.full
def test_stages_are_compiled_here_and_other_runners_are_left_alone(caplog):
    with jobs.pipeline(FLAG) as p:
        assert_that(p | beam.Impulse() | beam.Map(where), equal_to([(os.getpid(), True)]))
    with beam.Pipeline("FnApiRunner") as p:
        assert_that(p | beam.Impulse() | beam.Map(where), equal_to([(os.getpid(), False)]))
    with pytest.raises(ZeroDivisionError), beam.Pipeline("FnApiRunner") as p:
        _ = p | beam.Impulse() | beam.Map(lambda _: 1 / 0)

    assert ("apache_beam.runners.common", logging.ERROR) in [r[:2] for r in caplog.record_tuples]


@pytest.mark.full
def test_jobs_leave_no_harness_and_log_nothing(caplog):
    with caplog.at_level(logging.INFO, logger="apache_beam.runners.worker"):
        jobs.count_letters(FLAG)
        with pytest.raises(ZeroDivisionError), jobs.pipeline(FLAG, "--streambox_stages=fnapi") as p:
            _ = p | beam.Impulse() | beam.Map(lambda _: 1 / 0)
        endless = jobs.start_endless(FLAG)
        endless.cancel()

        assert endless.wait_until_finish() == "CANCELLED"
        prefixes = ("streambox-harness", "streambox-job-messages", "read_")
        jobs.until(lambda: not any(t.name.startswith(prefixes) for t in threading.enumerate()))

    assert [r for r in caplog.record_tuples if r[0].startswith("apache_beam.runners.")] == []


@pytest.mark.full
def test_a_program_waits_for_its_stream_at_exit(tmp_path):
    run = run_program(
        tmp_path,
        f"""
        from apache_beam.testing.test_stream import TestStream
        p = beam.Pipeline(argv=["--runner=streambox.StreamBoxRunner", "--streaming", "{FLAG}"])
        p | TestStream().add_elements(["late"]) | beam.Map(print)
        p.run()
        """,
    )

    assert (run.returncode, run.stdout) == (0, "late\n"), run.stderr


@pytest.mark.parametrize("parameters", [{}, {"secret": "guess"}, {"secret": "é"}])
def test_the_pool_refuses_a_caller_without_its_secret(parameters):
    pool = WorkerPool(PipelineOptions([]), Failures())
    address = pool.payload().endpoint.url
    request = beam_fn_api_pb2.StartWorkerRequest(params=parameters)
    try:
        with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
            stub = beam_fn_api_pb2_grpc.BeamFnExternalWorkerPoolStub(channel)
            with pytest.raises(grpc.RpcError) as refusal:
                stub.StartWorker(request)
    finally:
        pool.close()

    assert address.startswith("127.0.0.1:")
    assert refusal.value.code() == grpc.StatusCode.PERMISSION_DENIED


@pytest.mark.full
@pytest.mark.parametrize(
    ("flags", "message"),
    [([f"{FLAG}=maybe"], "must be true or false"), ([FLAG, "--environment_type=DOCKER"], "DOCKER")],
)
def test_a_bad_flag_is_refused(flags, message):
    with pytest.raises(ValueError, match=message), jobs.pipeline(*flags) as p:
        _ = p | beam.Impulse()
