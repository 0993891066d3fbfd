"""Usage: job.py WORKLOAD FOLDER [PIPELINE_OPTION...]

Plain Beam programs. Each reads the files in-* of FOLDER, and leaves its results there as out-*.
"""

import json
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.io.restriction_trackers import OffsetRange, OffsetRestrictionTracker
from apache_beam.io.watermark_estimators import ManualWatermarkEstimator
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.transforms.userstate import ReadModifyWriteStateSpec
from apache_beam.utils.timestamp import Timestamp
from plain_loops import CLAIMS_A_WINDOW, RECORDS_A_CLAIM, streamed_record


def format_total(key: object, total: int, window: Any = beam.DoFn.WindowParam) -> str:
    return f"{int(window.start)} {key} {total}"


def wordcount(lines: Any) -> Any:
    return (
        lines
        | beam.FlatMap(str.split).with_output_types(str)
        | beam.combiners.Count.PerElement()
        | beam.MapTuple(lambda word, count: f"{word} {count}")
    )


def windowed_sum(lines: Any) -> Any:
    return (
        lines
        | beam.Map(json.loads)
        | beam.Filter(lambda event: event["type"] == "purchase")
        | beam.Map(lambda event: beam.window.TimestampedValue(event, event["time"]))
        | beam.WindowInto(beam.window.FixedWindows(60))
        | beam.Map(lambda event: (event["item"], event["amount"]))
        | beam.CombinePerKey(sum)
        | beam.MapTuple(format_total)
    )


# Beam infers the rows' schema from the code, but only for a function with no annotations.
def parse_sale(line):  # type: ignore[no-untyped-def]
    store, product, quantity, cents = line.split(",")
    return beam.Row(
        store=str(store), product=str(product), quantity=int(quantity), price=int(cents)
    )


def rows(lines: Any) -> Any:
    return (
        lines
        | beam.Map(parse_sale)
        | beam.GroupBy("store", "product")
        .aggregate_field("quantity", sum, "units")
        .aggregate_field("price", max, "highest")
        .aggregate_field("price", beam.combiners.MeanCombineFn(), "mean")
        | beam.Map(
            lambda row: f"{row.store} {row.product} {row.units} {row.highest} {row.mean:.2f}"
        )
    )


def parse_visit(line: str) -> tuple[str, str]:
    user, page = line.split(",")
    return user, page


_VISITS = beam.DoFn.StateParam(ReadModifyWriteStateSpec("visits", beam.coders.VarIntCoder()))


class EveryTenthVisit(beam.DoFn):
    def process(self, visit: tuple[str, str], visits: Any = _VISITS) -> Iterator[str]:
        count = (visits.read() or 0) + 1
        visits.write(count)
        if count % 10 == 0:
            yield f"{visit[0]} {count}"


def stateful(lines: Any) -> Any:
    return lines | beam.Map(parse_visit) | beam.ParDo(EveryTenthVisit())


class Claims(beam.RestrictionProvider):
    """The offsets of a partition, which is a pair of its number and its size in records.

    Each offset stands for RECORDS_A_CLAIM records.
    """

    def initial_restriction(self, partition: tuple[int, int]) -> OffsetRange:
        return OffsetRange(0, partition[1] // RECORDS_A_CLAIM)

    def create_tracker(self, restriction: OffsetRange) -> OffsetRestrictionTracker:
        return OffsetRestrictionTracker(restriction)

    def restriction_size(self, partition: tuple[int, int], restriction: OffsetRange) -> Any:
        return restriction.size()


_TRACKER = beam.DoFn.RestrictionParam(Claims())
_WATERMARK = beam.DoFn.WatermarkEstimatorParam(ManualWatermarkEstimator.default_provider())


class ReadPartition(beam.DoFn):
    """Like a reader of a message queue: unbounded, in order of time, and with a watermark."""

    def __init__(self, partitions: int) -> None:
        self._partitions = partitions

    @beam.DoFn.unbounded_per_element()  # type: ignore[untyped-decorator]
    def process(
        self, partition: tuple[int, int], tracker: Any = _TRACKER, watermark: Any = _WATERMARK
    ) -> Iterator[Any]:
        offset = tracker.current_restriction().start
        while tracker.try_claim(offset):
            # The partitions take turns, so each spans the whole of event time.
            claim = offset * self._partitions + partition[0]
            time = Timestamp(claim // CLAIMS_A_WINDOW)
            watermark.set_watermark(time)
            for index in range(claim * RECORDS_A_CLAIM, (claim + 1) * RECORDS_A_CLAIM):
                yield beam.window.TimestampedValue(streamed_record(index), time)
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


def combine(pipeline: beam.Pipeline, folder: str) -> Any:
    sizes = [int(path.read_text()) for path in Path(folder).glob("in-*")]
    return (
        pipeline
        | beam.Create(enumerate(sizes))
        | beam.ParDo(ReadPartition(len(sizes))).with_output_types(tuple[int, int])
        | beam.WindowInto(beam.window.FixedWindows(1))
        | beam.CombinePerKey(sum)
        | beam.MapTuple(format_total)
    )


_BATCHES = {"wordcount": wordcount, "json": windowed_sum, "rows": rows, "stateful": stateful}


def main(workload: str, folder: str, *flags: str) -> None:
    with beam.Pipeline(options=PipelineOptions(flags, streaming=workload == "combine")) as pipeline:
        if workload == "combine":
            _ = combine(pipeline, folder) | beam.ParDo(WriteLines(folder))
        else:
            lines = pipeline | beam.io.ReadFromText(f"{folder}/in-*")
            _ = _BATCHES[workload](lines) | beam.io.WriteToText(f"{folder}/out")


if __name__ == "__main__":
    main(*sys.argv[1:])
