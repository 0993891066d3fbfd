"""Random pipelines must give what Beam's own Python runner gives, compiled or not."""

import sys
from collections import Counter
from pathlib import Path

import apache_beam as beam
import jobs
import pytest
import random_chains
from apache_beam.options.pipeline_options import PipelineOptions

_CHAINS_A_JOB = 6


def _record(pair, file, time=beam.DoFn.TimestampParam, window=beam.DoFn.WindowParam):
    is_compiled = sys._getframe(1).f_code.co_filename == "<streambox loop>"
    with open(file, "a") as lines:
        lines.write(f"{is_compiled} {pair!r} at {random_chains.millis(time)} in {window}\n")


def _run(pipeline, seeds, folder: Path, is_compiled):
    """Returns each chain's output and the job's counters, and checks which path gave them."""
    folder.mkdir()
    for seed in seeds:
        file = folder / str(seed)
        file.touch()
        _ = random_chains.Chain(pipeline, seed).pairs | f"{seed}" >> beam.Map(_record, str(file))
    result = pipeline.run()
    result.wait_until_finish()
    found = {
        counter.key.step: counter.attempted for counter in result.metrics().query()["counters"]
    }
    for seed in seeds:
        lines = [line.split(" ", 1) for line in (folder / str(seed)).read_text().splitlines()]
        assert {path for path, _ in lines} <= {str(is_compiled)}
        found[seed] = Counter(output for _, output in lines)
    # A filter may leave a chain nothing, but then the others must still have much to compare.
    assert sum(found[seed].total() for seed in seeds) >= 10
    return found


@pytest.mark.parametrize(
    "job", [0, *(pytest.param(job, marks=pytest.mark.full) for job in range(1, 40))]
)
def test_chains_agree_with_beams_runner(job, tmp_path):
    seeds = range(job * _CHAINS_A_JOB, (job + 1) * _CHAINS_A_JOB)
    beams = beam.Pipeline(options=PipelineOptions(["--runner=FnApiRunner"]))
    expected = _run(beams, seeds, tmp_path / "beam", is_compiled=False)
    assert _run(jobs.pipeline(), seeds, tmp_path / "on", is_compiled=True) == expected
    stock = jobs.pipeline("--streambox_stages=fnapi")
    assert _run(stock, seeds, tmp_path / "off", is_compiled=False) == expected
