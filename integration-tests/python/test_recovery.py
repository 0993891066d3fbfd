"""Checkpoints of a job whose code is in Python's harness processes."""

import os
import signal
import time
from pathlib import Path

import apache_beam as beam
import jobs
from apache_beam.io.restriction_trackers import OffsetRange, OffsetRestrictionTracker
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms.userstate import CombiningValueStateSpec

COUNT = 900
KILLED_AT = (250, 500, 750)


def test_killed_harnesses_change_no_result(tmp_path):
    class Numbers(beam.RestrictionProvider):
        def initial_restriction(self, element):
            return OffsetRange(0, COUNT)

        def create_tracker(self, restriction):
            return OffsetRestrictionTracker(restriction)

        def restriction_size(self, element, restriction):
            return restriction.size()

    class Read(beam.DoFn):
        def process(self, folder, tracker=beam.DoFn.RestrictionParam(Numbers())):  # noqa: B008
            number = tracker.current_restriction().start
            while tracker.try_claim(number):
                time.sleep(0.004)
                with Path(folder, "read").open("a") as log:
                    log.write(f"{number}\n")
                mark = Path(folder, f"killed at {number}")
                if number in KILLED_AT and not mark.exists():
                    mark.touch()
                    os.kill(os.getpid(), signal.SIGKILL)
                yield number % 3, number
                number += 1

    class Count(beam.DoFn):
        SEEN = CombiningValueStateSpec("seen", sum)

        def process(self, pair, seen=beam.DoFn.StateParam(SEEN)):  # noqa: B008
            seen.add(1)
            yield pair[0], (seen.read(), pair[1])

    with jobs.pipeline(
        f"--streambox_checkpoint_dir={tmp_path / 'checkpoints'}",
        "--checkpointing_interval=100",
        "--execution_retry_delay=0",
        "--parallelism=1",
    ) as p:
        totals = (
            p
            | beam.Create([str(tmp_path)])
            | beam.ParDo(Read())
            | beam.ParDo(Count())
            | beam.GroupByKey()
            | beam.MapTuple(lambda key, all: (key, max(all)[0], sum(n for _, n in all)))
        )
        expected = [(key, COUNT // 3, sum(range(key, COUNT, 3))) for key in range(3)]
        assert_that(totals, equal_to(expected))

    assert len(list(tmp_path.glob("killed at *"))) == len(KILLED_AT)
    assert (tmp_path / "read").read_text().split().count("0") == 1
