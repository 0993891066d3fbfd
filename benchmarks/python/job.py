"""Usage: job.py wordcount|combine RECORDS FOLDER [PIPELINE_OPTION...]

A plain Beam program. It leaves its results in FOLDER, in files whose names start with "out".
"""

import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import apache_beam as beam
import workloads
from apache_beam.io.restriction_trackers import OffsetRange, OffsetRestrictionTracker
from apache_beam.io.watermark_estimators import ManualWatermarkEstimator
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.utils.timestamp import Timestamp

_PARTITIONS = 8
# Each offset that the splittable DoFn claims stands for this many records.
_RECORDS_A_CLAIM = 1000
_CLAIMS_A_WINDOW = workloads.RECORDS_A_WINDOW // _RECORDS_A_CLAIM


class Claims(beam.RestrictionProvider):
    """The offsets of a partition, which is a pair: (its number, the records in all partitions)."""

    def initial_restriction(self, partition: tuple[int, int]) -> OffsetRange:
        return OffsetRange(0, partition[1] // _RECORDS_A_CLAIM // _PARTITIONS)

    def create_tracker(self, restriction: OffsetRange) -> OffsetRestrictionTracker:
        return OffsetRestrictionTracker(restriction)

    def restriction_size(self, partition: tuple[int, int], restriction: OffsetRange) -> Any:
        return restriction.size()


_TRACKER = beam.DoFn.RestrictionParam(Claims())
_WATERMARK = beam.DoFn.WatermarkEstimatorParam(ManualWatermarkEstimator.default_provider())


class ReadPartition(beam.DoFn):
    """Like a reader of a message queue: unbounded, in order of time, and with a watermark."""

    @beam.DoFn.unbounded_per_element()  # type: ignore[untyped-decorator]
    def process(
        self, partition: tuple[int, int], tracker: Any = _TRACKER, watermark: Any = _WATERMARK
    ) -> Iterator[Any]:
        offset = tracker.current_restriction().start
        while tracker.try_claim(offset):
            # The partitions take turns, so each spans the whole of event time.
            claim = offset * _PARTITIONS + partition[0]
            time = Timestamp(claim // _CLAIMS_A_WINDOW)
            watermark.set_watermark(time)
            for index in range(claim * _RECORDS_A_CLAIM, (claim + 1) * _RECORDS_A_CLAIM):
                yield beam.window.TimestampedValue(workloads.record(index), time)
            offset += 1


class WriteLines(beam.DoFn):
    """Writes lines in the same way in batch and streaming, which Beam's file sink does not."""

    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)

    def start_bundle(self) -> None:
        self._lines: list[str] = []

    def process(self, line: str) -> None:
        self._lines.append(line + "\n")

    def finish_bundle(self) -> None:
        if self._lines:
            (self._folder / f"out-{uuid.uuid4()}").write_text("".join(self._lines))


def count_words(pipeline: beam.Pipeline, folder: str) -> Any:
    return (
        pipeline
        | beam.io.ReadFromText(f"{folder}/text-*")
        | beam.FlatMap(str.split).with_output_types(str)
        | beam.combiners.Count.PerElement()
        | beam.MapTuple(lambda word, count: f"{word} {count}")
    )


def sum_windows(pipeline: beam.Pipeline, records: int) -> Any:
    return (
        pipeline
        | beam.Create([(partition, records) for partition in range(_PARTITIONS)])
        | beam.ParDo(ReadPartition()).with_output_types(tuple[int, int])
        | beam.WindowInto(beam.window.FixedWindows(1))
        | beam.CombinePerKey(sum)
        | beam.MapTuple(
            lambda key, total, window=beam.DoFn.WindowParam: f"{int(window.start)} {key} {total}"
        )
    )


def main(workload: str, records: str, folder: str, *flags: str) -> None:
    with beam.Pipeline(options=PipelineOptions(flags, streaming=workload == "combine")) as pipeline:
        lines = (
            count_words(pipeline, folder)
            if workload == "wordcount"
            else sum_windows(pipeline, int(records))
        )
        _ = lines | beam.ParDo(WriteLines(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
