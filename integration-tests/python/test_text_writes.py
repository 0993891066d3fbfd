"""A shard that is written a segment at a time has the bytes that Beam's text sink would write."""

from pathlib import Path

import apache_beam as beam
import pytest
from apache_beam.io import textio

from streambox._steps import shards


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"append_trailing_newlines": False},
        {"header": "first", "footer": "last"},
        {"coder": beam.coders.FastPrimitivesCoder()},
    ],
)
def test_spooled_text_is_written_as_by_beams_sink(tmp_path, options):
    # The long strings fill several segments.
    records = ["", "é\n" * 35_000, b"\xff", 1.5, None, ("a", 1)] * 200
    sink = textio._TextSink(str(tmp_path / "output"), **options)
    record_format = shards.RecordFormat(beam.coders.FastPrimitivesCoder())
    spool = shards.SpoolForSink(record_format)
    spool.start_bundle()
    outputs = [
        output for record in records for output in spool.process(record, str(tmp_path)) or ()
    ]
    segments = [output.value[1] for output in (*outputs, *spool.finish_bundle())]
    assert len(segments) > 2
    halves = shards.divide((str(tmp_path), segments), lambda rows: 2)
    for shard, half in zip(halves, (records[:600], records[600:]), strict=True):
        (path,) = shards.write_to_sink(shard, record_format, sink)
        writer = sink.open_writer(str(tmp_path), "beams")
        for record in half:
            writer.write(record)
        assert Path(path).read_bytes() == Path(writer.close()).read_bytes()
