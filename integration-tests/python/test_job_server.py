"""The job server as any SDK sees it.

``jobs.count_letters`` runs a small job and checks its answer. ``jobs.start_endless`` starts a job
that never ends, and ``jobs.ticks`` counts its records so far.
"""

import random
import subprocess

import apache_beam as beam
import grpc
import jobs
import pytest
import servers
from apache_beam.portability.api import beam_job_api_pb2, beam_job_api_pb2_grpc
from apache_beam.testing.util import assert_that, equal_to


@pytest.fixture
def on_server(job_endpoint):
    return f"--job_endpoint={job_endpoint}"


@pytest.fixture
def channel(job_endpoint):
    with grpc.insecure_channel(job_endpoint) as opened:
        yield opened


def test_a_job_runs_on_while_others_end_or_fail(on_server):
    endless = jobs.start_endless(on_server)
    jobs.count_letters(on_server)
    with (
        pytest.raises(RuntimeError, match="--streamboxMemory"),
        jobs.pipeline(on_server, "--streambox_memory=8m") as p,
    ):
        _ = p | beam.Impulse() | beam.Map(lambda _: ("key", bytes(9 << 20))) | beam.GroupByKey()

    so_far = jobs.ticks(endless)
    jobs.until(lambda: jobs.ticks(endless) > so_far)
    assert endless.state == "RUNNING"
    endless.cancel()
    assert endless.wait_until_finish() == "CANCELLED"


def test_a_drained_job_finishes(on_server, channel):
    service = beam_job_api_pb2_grpc.JobServiceStub(channel)
    endless = jobs.start_endless(on_server)
    request = beam_job_api_pb2.DrainJobRequest(job_id=endless._portable._job_id)

    assert service.Drain(request).state == beam_job_api_pb2.JobState.DRAINING
    assert endless.wait_until_finish() == "DONE"
    assert service.Drain(request).state == beam_job_api_pb2.JobState.DONE
    with pytest.raises(grpc.RpcError) as refusal:
        service.Drain(beam_job_api_pb2.DrainJobRequest(job_id="unknown"))
    assert refusal.value.code() == grpc.StatusCode.NOT_FOUND


def test_an_unknown_requirement_is_refused_by_name(on_server):
    p = jobs.pipeline(on_server)
    _ = p | beam.Impulse()
    proto = p.to_runner_api(default_environment=p.runner.default_environment(p.options))
    proto.requirements.append("beam:requirement:telepathy:v1")

    with pytest.raises(RuntimeError, match="does not know: beam:requirement:telepathy:v1"):
        p.runner.run_portable_pipeline(proto, p.options).wait_until_finish()


def test_a_mistyped_flag_of_ours_is_refused(on_server):
    with pytest.raises(RuntimeError, match=r"no flag --streambox_memry\. .* --streambox_memory"):
        jobs.count_letters(on_server, "--streamboxMemry=1g")


def test_another_release_of_beam_is_named(on_server, monkeypatch):
    monkeypatch.setattr(beam, "__version__", "2.99.0")
    with pytest.warns(UserWarning, match="the Beam 2.99.0 that is installed"):
        jobs.count_letters(on_server)


def test_takes_a_pipeline_of_64_megabytes(on_server):
    noise = random.Random(1).randbytes(64 << 20)
    p = jobs.pipeline(on_server)
    assert_that(p | beam.Create([1]) | beam.Map(lambda one: one + 1), equal_to([2]))
    proto = p.to_runner_api(default_environment=p.runner.default_environment(p.options))
    next(iter(proto.components.transforms.values())).annotations["noise"] = noise

    assert p.runner.run_portable_pipeline(proto, p.options).wait_until_finish() == "DONE"


def test_describes_its_options(channel):
    request = beam_job_api_pb2.DescribePipelineOptionsRequest()
    options = beam_job_api_pb2_grpc.JobServiceStub(channel).DescribePipelineOptions(request).options

    assert {"streambox_memory", "streambox_worker", "parallelism"} <= {
        option.name for option in options
    }


def test_outlives_bad_requests(channel, on_server):
    prepare = channel.unary_unary("/org.apache.beam.model.job_management.v1.JobService/Prepare")
    with pytest.raises(grpc.RpcError) as refusal:
        prepare(b"\xff" * 100)
    assert "Invalid protobuf" in refusal.value.details()
    with pytest.raises(grpc.RpcError) as refusal:
        # The limit on a request is 256 MiB.
        prepare(bytes(257 << 20))
    assert "exceeds maximum size" in refusal.value.details()
    with pytest.raises(RuntimeError, match="--streamboxGrouping must be auto, sort or hash"):
        jobs.count_letters(on_server, "--streambox_grouping=heap")

    jobs.count_letters(on_server)


@pytest.mark.full
def test_refuses_jobs_past_its_limit():
    with servers.job_server("--max-jobs=1") as server:
        on_server = f"--job_endpoint={server.address}"
        endless = jobs.start_endless(on_server)
        with pytest.raises(RuntimeError, match="--max-jobs"):
            jobs.count_letters(on_server)
        endless.cancel()
        jobs.count_letters(on_server)


def test_listens_on_loopback(job_endpoint):
    assert job_endpoint.startswith("127.0.0.1:")


@pytest.mark.parametrize(
    ("flag", "reason"),
    [
        ("--job-host=0.0.0.0", "--allow-remote"),
        ("--job-port=70000", "--job-port must be from 0 to 65535"),
        (f"--jar={__file__}", "--jar must be a jar file"),
        ("--streamboxWorker=nowhere", "--streamboxWorker must be HOST:PORT"),
        ("--colour", "--colour"),
    ],
)
def test_refuses_a_bad_flag(flag, reason):
    run = subprocess.run(
        [servers.program("streambox-job-server"), flag], capture_output=True, text=True
    )

    assert run.returncode == 2
    assert reason in run.stderr
