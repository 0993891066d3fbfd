"""A stream that stops halfway, so that a job is sure to have state when it is interrupted."""

import apache_beam as beam
import jobs
from apache_beam.io.restriction_trackers import OffsetRange, OffsetRestrictionTracker
from apache_beam.utils.timestamp import Duration


class Offsets(beam.RestrictionProvider):
    def initial_restriction(self, count):
        return OffsetRange(0, count)

    def create_tracker(self, restriction):
        return OffsetRestrictionTracker(restriction)

    def restriction_size(self, count, restriction):
        return restriction.size()


class _ReadHalfUntilRestored(beam.DoFn):
    _offsets = beam.DoFn.RestrictionParam(Offsets())

    @beam.DoFn.unbounded_per_element()
    def process(self, count, folder, tracker=_offsets):
        number = tracker.current_restriction().start
        while number < count // 2 or (folder / "restored").exists():
            if not tracker.try_claim(number):
                return
            with (folder / "read").open("a") as log:
                log.write(f"{number}\n")
            yield number
            number += 1
        (folder / "halfway").touch()
        tracker.defer_remainder(Duration(0.05))


def numbers(count, folder, *flags):
    """Returns the numbers up to `count`, in a new pipeline that checkpoints to the folder."""
    directory = f"--streambox_checkpoint_dir={folder / 'checkpoints'}"
    p = jobs.pipeline(directory, "--checkpointing_interval=50", *flags)
    return p | beam.Create([count]) | beam.ParDo(_ReadHalfUntilRestored(), folder)


def interrupt(pipeline, folder):
    """Runs the pipeline until a checkpoint has the first half of its numbers."""

    def latest_checkpoint():
        manifests = folder.glob("checkpoints/manifest-*")
        return max((int(path.name.partition("-")[2]) for path in manifests), default=0)

    result = pipeline.run()
    jobs.until((folder / "halfway").exists)
    before = latest_checkpoint()
    jobs.until(lambda: latest_checkpoint() > before + 1)
    result.cancel()
    result.wait_until_finish()


def resume(pipeline, folder):
    """Runs the pipeline to its end, and checks that it did not start afresh."""
    (folder / "restored").touch()
    assert pipeline.run().wait_until_finish() == "DONE"
    assert (folder / "read").read_text().split().count("0") == 1
