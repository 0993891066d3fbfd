"""Other SDKs' jobs, which the job server submits to a Flink cluster."""

import json
import os
import urllib.request

import apache_beam as beam
import jobs
import pytest
import servers
import test_compiled_state
import test_file_writes
import test_go_primitives
from apache_beam.metrics import Metrics
from apache_beam.testing.util import assert_that, equal_to

pytestmark = [pytest.mark.full, pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def cluster():
    with servers.flink_cluster() as running:
        yield running


def finished_jobs(cluster):
    with urllib.request.urlopen(f"http://{cluster.address}/jobs/overview") as answer:
        return sum(job["state"] == "FINISHED" for job in json.load(answer)["jobs"])


def test_a_python_job_names_its_cluster(cluster):
    def scaled(number, factor):
        Metrics.counter("test", "ticks").inc()
        return number % 3, number * factor

    before = finished_jobs(cluster)
    with jobs.pipeline(f"--flink_master={cluster.address}", "--parallelism=2") as p:
        factor = beam.pvalue.AsSingleton(p | "Factor" >> beam.Create([10]))
        sums = p | beam.Create(range(9)) | beam.Map(scaled, factor) | beam.CombinePerKey(sum)
        assert_that(sums, equal_to([(0, 90), (1, 120), (2, 150)]))

    assert jobs.ticks(p.result) == 9
    assert finished_jobs(cluster) == before + 1


def test_a_reshuffle_spreads_pairs_that_have_one_key(cluster):
    with jobs.pipeline(f"--flink_master={cluster.address}", "--parallelism=2") as p:
        pairs = p | beam.Impulse() | beam.FlatMap(lambda _: [("key", n) for n in range(50_000)])
        spread = pairs | beam.Map(tuple).with_output_types(tuple[str, int]) | beam.Reshuffle()
        harnesses = spread | beam.Map(lambda _: os.getpid()) | beam.Distinct()
        assert_that(harnesses | beam.combiners.Count.Globally(), equal_to([2]))


def test_a_compiled_stateful_stage_reads_what_it_does_on_beams_runner(cluster, tmp_path):
    expected, _ = test_compiled_state.interpret(test_compiled_state.fn_api_runner(), 1, tmp_path)
    p = jobs.pipeline(f"--flink_master={cluster.address}", "--parallelism=2")
    found, counts = test_compiled_state.interpret(p, 1, tmp_path)
    assert found == expected
    assert counts["streambox"] == len(expected)


@test_file_writes.MODES
def test_restarts_leave_each_record_in_one_file(cluster, tmp_path, streaming):
    flags = test_file_writes.checkpoint_flags(tmp_path, streaming)
    with jobs.pipeline(f"--flink_master={cluster.address}", *flags) as p:
        test_file_writes.add_crashing_writes(p, str(tmp_path), streaming, lambda: 1 / 0)

    test_file_writes.assert_written_once(tmp_path, streaming)


def test_a_go_job_runs_on_the_job_servers_cluster(cluster):
    before = finished_jobs(cluster)
    with servers.job_server(f"--flinkMaster={cluster.address}", "--parallelism=2") as server:
        test_go_primitives.check("TestCoGBK", server.address)
    assert finished_jobs(cluster) == before + 1
