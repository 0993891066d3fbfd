"""File writes: which files they make, and what they leave after a crash."""

import collections
import gzip
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import apache_beam as beam
import fastavro
import jobs
import pyarrow
import pyarrow.parquet
import pytest
from apache_beam.io import fileio, tfrecordio
from apache_beam.io.restriction_trackers import OffsetRange, OffsetRestrictionTracker
from apache_beam.io.watermark_estimators import ManualWatermarkEstimator
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.utils.windowed_value import PaneInfoTiming

AVRO = {"type": "record", "name": "Number", "fields": [{"name": "n", "type": "long"}]}
ARROW = pyarrow.schema([("n", pyarrow.int64())])


def lines(file):
    return [int(line) for line in file.read_text().split()]


def avro_records(file):
    with file.open("rb") as stream:
        return [record["n"] for record in fastavro.reader(stream)]


def tf_records(file):
    with file.open("rb") as stream:
        return [int(r) for r in iter(lambda: tfrecordio._TFRecordUtil.read_record(stream), None)]


# For each format: how a number becomes a record, how records are written under a folder, and how a
# file is read.
FORMATS = {
    "text": (str, lambda out: beam.io.WriteToText(f"{out}/output"), lines),
    "avro": (
        lambda n: {"n": n},
        lambda out: beam.io.WriteToAvro(f"{out}/output", AVRO),
        avro_records,
    ),
    "parquet": (
        lambda n: {"n": n},
        lambda out: beam.io.WriteToParquet(f"{out}/output", ARROW),
        lambda file: pyarrow.parquet.read_table(file)["n"].to_pylist(),
    ),
    "tfrecord": (
        lambda n: b"%d" % n,
        lambda out: beam.io.WriteToTFRecord(f"{out}/output"),
        tf_records,
    ),
    "files": (str, lambda out: fileio.WriteToFiles(str(out)), lines),
}


def names(folder):
    return sorted(entry.name for entry in folder.iterdir())


def shard_names(count, prefix="output"):
    return [f"{prefix}-{shard:05d}-of-{count:05d}" for shard in range(count)]


def contents(folder, read=lines):
    return sorted(number for file in folder.iterdir() for number in read(file))


def in_many_bundles(p, count, behind="reshuffle"):
    """Returns the numbers below ``count``, after the kind of transform that ``behind`` names."""
    numbers = p | beam.Create(range(100)) | beam.FlatMap(lambda first: range(first, count, 100))
    if behind == "side input":
        zero = beam.pvalue.AsSingleton(p | "Zero" >> beam.Create([0]))
        return numbers | beam.Map(lambda number, zero: number + zero, zero)
    if behind == "grouping":
        return numbers | beam.GroupBy(lambda n: n % 997) | beam.FlatMap(lambda group: group[1])
    return numbers | beam.Reshuffle()


@pytest.mark.parametrize(
    ("behind", "threads", "formats"),
    [
        ("reshuffle", 3, ["parquet", "files"]),
        pytest.param("side input", 8, FORMATS, marks=pytest.mark.full),
        pytest.param("grouping", 8, FORMATS, marks=pytest.mark.full),
        pytest.param("reshuffle", 1, FORMATS, marks=pytest.mark.full),
    ],
)
def test_the_files_depend_only_on_the_number_of_records(tmp_path, behind, threads, formats):
    # This is one record more than a write puts in a single file.
    count = 100_001
    with jobs.pipeline(f"--parallelism={threads}") as p:
        numbers = in_many_bundles(p, count, behind)
        for name in formats:
            record, write, _ = FORMATS[name]
            _ = numbers | f"To {name}" >> beam.Map(record) | name >> write(tmp_path / name)

    for name in formats:
        read = FORMATS[name][-1]
        assert names(tmp_path / name) == shard_names(2), name
        assert contents(tmp_path / name, read) == list(range(count)), name


class ReprSink(fileio.TextSink):
    def write(self, record):
        super().write(repr(record))


class Unpicklable:
    def __init__(self, number):
        self.number = number
        self.lock = threading.Lock()

    def __repr__(self):
        return str(self.number)


class UnpicklableCoder(beam.coders.Coder):
    def encode(self, record):
        return b"%d" % record.number

    def decode(self, encoded):
        return Unpicklable(int(encoded))


beam.coders.registry.register_coder(Unpicklable, UnpicklableCoder)


def test_records_and_panes_reach_a_sink_as_in_beams_own_write(tmp_path):
    def large(number) -> float:
        # These integers would lose digits if a float's coder, which the type hint selects, held
        # them.
        return 2**53 + number

    def unpicklable(number) -> Unpicklable:
        return Unpicklable(number)

    def by_pane(window, pane, *_):
        return f"{pane.index} {pane.is_first} {pane.is_last} {pane.timing}" if pane else "none"

    records = {"row": lambda n: beam.Row(a=int(n)), "large": large, "unpicklable": unpicklable}
    with jobs.pipeline("--parallelism=1") as p:
        numbers = p | beam.Create(range(4))
        for name, record in records.items():
            write = fileio.WriteToFiles(f"{tmp_path}/{name}", sink=lambda _: ReprSink())
            _ = numbers | f"To {name}" >> beam.Map(record) | name >> write
        texts = numbers | beam.Map(str)
        for writers in (0, 1):
            _ = texts | f"{writers} writers" >> fileio.WriteToFiles(
                f"{tmp_path}/panes", by_pane, shards=1, max_writers_per_bundle=writers
            )

    for name, record in records.items():
        written = contents(tmp_path / name, lambda file: file.read_text().splitlines())
        assert written == [repr(record(number)) for number in range(4)]
    assert names(tmp_path / "panes") == [f"0 True True {PaneInfoTiming.ON_TIME}", "none"]


def test_a_write_keeps_the_meaning_of_its_settings(tmp_path):
    count = 5000
    with jobs.pipeline("--parallelism=3") as p:
        texts = in_many_bundles(p, count) | beam.Map(str)
        reported = texts | "Limited" >> beam.io.WriteToText(
            f"{tmp_path}/limited/output", max_records_per_shard=2000
        )
        assert_that(reported | beam.Map(os.path.basename), equal_to(shard_names(3)))
        _ = texts | "Fixed" >> beam.io.WriteToText(f"{tmp_path}/fixed/output", num_shards=4)
        _ = texts | "Zipped" >> beam.io.WriteToText(f"{tmp_path}/zipped/a", ".gz", header="-1")
        _ = texts | "Sharded" >> fileio.WriteToFiles(
            f"{tmp_path}/sharded", shards=3, max_writers_per_bundle=0
        )
        _ = texts | "Dynamic" >> fileio.WriteToFiles(
            f"{tmp_path}/dynamic",
            destination=lambda text: text[-2:].zfill(2),
            file_naming=fileio.destination_prefix_naming(),
        )
        nothing = texts | beam.Filter(lambda _: False)
        _ = nothing | "Empty" >> beam.io.WriteToText(f"{tmp_path}/empty/output")
        _ = nothing | "No files" >> fileio.WriteToFiles(f"{tmp_path}/empty")

    for folder, files in {"limited": 3, "fixed": 4, "sharded": 3}.items():
        assert names(tmp_path / folder) == shard_names(files)
        assert contents(tmp_path / folder) == list(range(count))
    assert max(len(lines(file)) for file in (tmp_path / "limited").iterdir()) == 2000
    assert names(tmp_path / "zipped") == ["a-00000-of-00001.gz"]
    unzipped = gzip.decompress((tmp_path / "zipped" / "a-00000-of-00001.gz").read_bytes())
    assert sorted(map(int, unzipped.split())) == list(range(-1, count))
    assert {file.name: sorted(lines(file)) for file in (tmp_path / "dynamic").iterdir()} == {
        f"{ending:02d}-00000-of-00001": list(range(ending, count, 100)) for ending in range(100)
    }
    assert names(tmp_path / "empty") == shard_names(1)


# The source of the crash tests reads BLOCKS blocks of BLOCK numbers. Each number is also its own
# timestamp, in seconds.
BLOCK = 500
BLOCKS = 12
WINDOW = 4 * BLOCK


def once(folder, event):
    """True the first time that any process asks about the event."""
    try:
        Path(folder, event).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def add_crashing_writes(p, folder, streaming, crash):
    """Adds writes that call ``crash`` once each, as they report their first file.

    The source also calls ``crash`` once, halfway through its input.
    """

    class Blocks(beam.RestrictionProvider):
        def initial_restriction(self, element):
            return OffsetRange(0, BLOCKS)

        def create_tracker(self, restriction):
            return OffsetRestrictionTracker(restriction)

        def restriction_size(self, element, restriction):
            return restriction.size()

    class Read(beam.DoFn):
        TRACKER = beam.DoFn.RestrictionParam(Blocks())
        ESTIMATOR = beam.DoFn.WatermarkEstimatorParam(ManualWatermarkEstimator.default_provider())

        def process(self, element, tracker=TRACKER, estimator=ESTIMATOR):
            block = tracker.current_restriction().start
            if not tracker.try_claim(block):
                return
            if block == BLOCKS // 2 + 1 and once(folder, "source crashed"):
                crash()
            for number in range(block * BLOCK, (block + 1) * BLOCK):
                yield beam.window.TimestampedValue(str(number), number)
            estimator.set_watermark(beam.utils.timestamp.Timestamp(block * BLOCK))
            # Checkpoints are taken in this pause.
            tracker.defer_remainder(beam.utils.timestamp.Duration(0.1))

    def crash_once(_, write):
        if once(folder, f"{write} crashed"):
            crash()

    if streaming:
        Read.process = beam.DoFn.unbounded_per_element()(Read.process)
    texts = p | beam.Impulse() | beam.ParDo(Read())
    if streaming:
        texts |= beam.WindowInto(beam.window.FixedWindows(WINDOW))
    writes = {
        "text": beam.io.WriteToText(f"{folder}/text/output"),
        "fixed": beam.io.WriteToText(f"{folder}/fixed/output", num_shards=3),
        "files": fileio.WriteToFiles(f"{folder}/files"),
    }
    for name, write in writes.items():
        _ = texts | name >> write | f"After {name}" >> beam.Map(crash_once, name)


def checkpoint_flags(folder, streaming):
    return [
        f"--streambox_checkpoint_dir={folder}/checkpoints",
        "--checkpointing_interval=200",
        "--execution_retry_delay=0",
        "--number_of_execution_retries=10",
        "--parallelism=2",
        *(["--streaming"] if streaming else []),
    ]


def assert_written_once(folder, streaming):
    # The source and each of the three writes have crashed.
    assert len(list(folder.glob("* crashed"))) == 4
    windows = BLOCKS * BLOCK // WINDOW if streaming else 1
    for write, shards in {"text": 1, "fixed": 3, "files": 1}.items():
        endings = [name[-len("-00000-of-00000") :] for name in names(folder / write)]
        assert collections.Counter(endings) == dict.fromkeys(shard_names(shards, ""), windows)
        assert contents(folder / write) == list(range(BLOCKS * BLOCK)), write


MODES = pytest.mark.parametrize("streaming", [False, True], ids=["batch", "streaming"])


@MODES
def test_restarts_leave_each_record_once_and_nothing_else(tmp_path, streaming):
    with jobs.pipeline(*checkpoint_flags(tmp_path, streaming)) as p:
        add_crashing_writes(p, str(tmp_path), streaming, lambda: 1 / 0)

    assert_written_once(tmp_path, streaming)


def run_until_killed(folder, streaming):
    """The program that the test below runs. It crashes by killing its job server."""
    from streambox import _session

    server = _session.current().job_server()._process.pid

    def crash():
        os.kill(server, signal.SIGKILL)
        time.sleep(1000)

    with jobs.pipeline(*checkpoint_flags(folder, streaming)) as p:
        add_crashing_writes(p, folder, streaming, crash)


@pytest.mark.full
@pytest.mark.timeout(600)
@MODES
def test_a_killed_program_resumes_to_the_same_files(tmp_path, streaming):
    call = f"import {__name__}; {__name__}.run_until_killed({str(tmp_path)!r}, {streaming})"
    command = [sys.executable, "-c", call]
    # The program crashes at most four times. The generator runs it again only until it succeeds.
    statuses = (subprocess.run(command, cwd=Path(__file__).parent).returncode for _ in range(5))

    assert next(statuses) != 0
    assert 0 in statuses
    assert_written_once(tmp_path, streaming)


@pytest.mark.full
@MODES
def test_restarts_repeat_no_record_for_beams_own_client(tmp_path, job_endpoint, streaming):
    with jobs.stock_pipeline(job_endpoint, *checkpoint_flags(tmp_path, streaming)) as p:
        add_crashing_writes(p, str(tmp_path), streaming, lambda: 1 / 0)

    # The source and each of the three writes have crashed.
    assert len(list(tmp_path.glob("* crashed"))) == 4
    for write in ("text", "fixed", "files"):
        written = [number for file in tmp_path.glob(f"{write}/output*") for number in lines(file)]
        assert sorted(written) == list(range(BLOCKS * BLOCK)), write
