"""A step with side inputs stays in the loop of its read, unless that would change the results."""

import logging
import re
import time
from pathlib import Path

import apache_beam as beam
import jobs
import pytest
from apache_beam.pvalue import AsDict, AsList, AsSingleton
from apache_beam.testing.util import assert_that, equal_to

_FUSED = " -- its read waits for its side inputs"


def _read_numbers(pipeline, file, count):
    file.write_text("".join(f"{number}\n" for number in range(count)))
    lines = pipeline | f"Read {file.name}" >> beam.io.ReadFromText(str(file))
    return lines | f"Parse {file.name}" >> beam.Map(int)


def _fused_steps(explanation):
    return set(re.findall(rf"compiled +(\w+){_FUSED}", explanation))


def test_steps_are_fused_unless_their_side_inputs_need_the_read(tmp_path, caplog):
    with caplog.at_level(logging.INFO), jobs.pipeline("--streambox_explain") as p:
        few = _read_numbers(p, tmp_path / "few", 3)
        many = _read_numbers(p, tmp_path / "many", 100)
        squares = few | beam.Map(lambda number: (number, number * number))
        results = (
            many
            # A generator cannot be encoded, so this fails if the next step starts a stage.
            | beam.Map(lambda number: (each for each in [number]))
            | "Square" >> beam.Map(lambda one, by: by.get(next(one), 0), AsDict(squares))
            | beam.WindowInto(beam.window.GlobalWindows())
            | "Known" >> beam.Filter(lambda square, few: square in few, AsList(few))
            | beam.Distinct()
        )
        assert_that(results, equal_to([0, 1]), "Fused")
        total = AsSingleton(many | beam.CombineGlobally(sum))
        shares = many | "Own" >> beam.Map(lambda number, total: total - number, total)
        assert_that(shares, equal_to(list(range(4851, 4951))), "From its own read")
        # The first read cannot wait for the second, which already waits for it.
        crossed = few | "Crossed" >> beam.Map(lambda number, total: total + number, total)
        assert_that(crossed, equal_to([4950, 4951, 4952]), "From a read that waits")
    assert _fused_steps(caplog.text) == {"Square", "Known"}


def _add_slowly(number, offset, slow):
    if Path(slow).exists():
        Path(slow).write_text("begun")
        time.sleep(0.01)
    return number + offset


@pytest.mark.full
@pytest.mark.parametrize(
    ("before", "after", "fused_after"),
    [("auto", "auto", {"Add"}), ("auto", "fnapi", set()), ("fnapi", "auto", set())],
)
def test_a_checkpoint_restores_fused_or_not(before, after, fused_after, tmp_path, caplog):
    slow, count = tmp_path / "slow", 20_000

    def start(stages):
        p = jobs.pipeline(
            f"--streambox_stages={stages}",
            f"--streambox_checkpoint_dir={tmp_path / 'checkpoints'}",
            "--checkpointing_interval=100",
            "--streambox_explain",
        )
        offset = AsSingleton(p | beam.Create([count]))
        numbers = _read_numbers(p, tmp_path / "input", count)
        added = numbers | "Add" >> beam.Map(_add_slowly, offset, str(slow))
        _ = added | beam.io.WriteToText(str(tmp_path / "output"))
        return p.run()

    def newest_checkpoint():
        manifests = tmp_path.glob("checkpoints/manifest-*")
        return max((int(file.name.partition("-")[2]) for file in manifests), default=0)

    slow.touch()
    first = start(before)
    jobs.until(slow.read_text)
    begun = newest_checkpoint()
    jobs.until(lambda: newest_checkpoint() >= begun + 3)
    first.cancel()
    first.wait_until_finish()
    slow.unlink()

    caplog.clear()
    with caplog.at_level(logging.INFO):
        assert start(after).wait_until_finish() == "DONE"
    assert _fused_steps(caplog.text) == fused_after
    written = [int(line) for file in tmp_path.glob("output*") for line in file.read_text().split()]
    assert sorted(written) == list(range(count, 2 * count))
