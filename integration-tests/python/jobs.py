"""Pipelines and waits that several tests use."""

import time

import apache_beam as beam
from apache_beam.metrics import Metrics
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms.periodicsequence import PeriodicImpulse


def pipeline(*flags):
    return beam.Pipeline(options=PipelineOptions(["--runner=streambox.StreamBoxRunner", *flags]))


def stock_pipeline(endpoint, *flags):
    """A pipeline that Beam's own client submits to a job server, without our package."""
    client = ["--runner=PortableRunner", "--environment_type=LOOPBACK"]
    return beam.Pipeline(options=PipelineOptions([*client, f"--job_endpoint={endpoint}", *flags]))


def count_letters(*flags):
    """Raises unless the job gives the right answer."""
    with pipeline(*flags) as p:
        assert_that(
            p | beam.Create(list("abacab")) | beam.combiners.Count.PerElement(),
            equal_to([("a", 3), ("b", 2), ("c", 1)]),
        )


def _tick(instant):
    Metrics.counter("test", "ticks").inc()
    return "key", str(instant)


def ticks(result):
    """Returns the sum of the job's counters: for ``start_endless``, its records so far."""
    return sum(counter.attempted for counter in result.metrics().query()["counters"])


def start_endless(*flags):
    """Returns once the job has records in a window that never closes."""
    p = pipeline("--streaming", "--allow_unsafe_triggers", *flags)
    _ = (
        p
        | PeriodicImpulse(fire_interval=0.05)
        | beam.Map(_tick)
        | beam.WindowInto(beam.window.Sessions(3600))
        | beam.GroupByKey()
    )
    result = p.run()
    until(lambda: ticks(result) > 0)
    return result


def until(condition):
    """Waits for the condition to hold. The test's own timeout bounds the wait."""
    while not condition():
        time.sleep(0.05)
