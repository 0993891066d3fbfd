"""Text that is read by the block gives what Beam's own source gives, however it is split."""

import gzip
import itertools
import logging
import pickle
import random
import re
import sys
import threading

import apache_beam as beam
import jobs
import pytest
from apache_beam.io import iobase, textio
from apache_beam.io.filesystem import CompressionTypes
from apache_beam.io.range_trackers import OffsetRangeTracker
from apache_beam.testing.util import assert_that, equal_to

from streambox._compiled import sources, text

_PIECES = [
    "a",
    "b",
    "#",
    "\n",
    "\n",
    "\r\n",
    "\r",
    "é",
    "€",
    "😀",
    "\ufeff",
    "\u2028",
    "\x85",
    "\f",
]
_PIECES += ["\0", "\\", "|", "<>", "<", "-->"]


class _Latin1Coder(beam.coders.StrUtf8Coder):
    def decode(self, value):
        return value.decode("latin-1")


def _source(path, kind=textio._TextSource, strips=True, coder=None, **options):
    """Returns the source of one file, as a restriction holds it."""
    coder = coder or beam.coders.StrUtf8Coder()
    source = kind(str(path), 0, CompressionTypes.AUTO, strips, coder, **options)
    return source._get_concat_source().sources[0]


def _whole(source):
    return source.get_range_tracker(None, None)


def _random_source(draw, folder):
    """Returns a source of a small file with random options, and the file's size."""
    delimiter = draw.choice([None, None, None, b"\n", b"\r\n", b"|", b"<>", b"-->", "€".encode()])
    pieces = _PIECES + [(delimiter or b"\n").decode()] * 4
    data = "".join(draw.choices(pieces, k=draw.randrange(1, 20))).encode()
    path = folder / "file"
    path.write_bytes(data)
    is_header = draw.choice([None, None, lambda line: len(line) % 2 == 1])
    source = _source(
        path,
        draw.choice([textio._TextSource, textio._TextSourceWithFilename]),
        strips=draw.random() < 0.7,
        coder=draw.choice([None, None, beam.coders.BytesCoder(), _Latin1Coder()]),
        delimiter=delimiter,
        skip_header_lines=draw.choice([0, 0, 1, 3]),
        header_processor_fns=(is_header, None),
        buffer_size=draw.choice([2, 8192]),
    )
    return source, len(data)


def _read(source, start, stop):
    return list(text.BlockReader().read(source, OffsetRangeTracker(start, stop)))


@pytest.mark.parametrize("read_bytes", [1, 3, 7, 1 << 16])
def test_a_split_at_any_offset_gives_beams_lines(tmp_path, monkeypatch, read_bytes):
    monkeypatch.setattr(text, "_READ_BYTES", read_bytes)
    draw = random.Random(read_bytes)
    for _ in range(100):
        source, size = _random_source(draw, tmp_path)
        expected = list(source.read(_whole(source)))
        for offset in range(1, size + 1):
            first = _read(source, 0, offset)
            # A checkpoint may be resumed by Beam's source, so each part must be the same too.
            assert first == list(source.read(OffsetRangeTracker(0, offset)))
            assert first + (_read(source, offset, size) if offset < size else []) == expected


@pytest.mark.parametrize("read_bytes", [2, 9, 1 << 16])
def test_a_running_read_can_be_split_after_any_line(tmp_path, monkeypatch, read_bytes):
    monkeypatch.setattr(text, "_READ_BYTES", read_bytes)
    draw = random.Random(read_bytes)
    splits = 0
    for _ in range(30):
        source, size = _random_source(draw, tmp_path)
        expected = list(source.read(_whole(source)))
        for count, offset in itertools.product(range(1, len(expected) + 1), range(1, size)):
            reader, tracker = text.BlockReader(), _whole(source)
            records = reader.read(source, tracker)
            lines = list(itertools.islice(records, count))
            with reader.paused():
                is_split = tracker.try_split(offset) is not None
            lines += records
            assert lines + (_read(source, offset, size) if is_split else []) == expected
            # Only a line that has been output stands in the way of a split.
            assert is_split or len(_read(source, 0, offset)) <= count
            splits += is_split
    assert splits > 100


def test_splits_from_another_thread_lose_and_repeat_nothing(tmp_path):
    expected = [str(number) for number in range(200_000)]
    (tmp_path / "file").write_text("\n".join(expected))
    source = _source(tmp_path / "file")
    reader, tracker = text.BlockReader(), _whole(source)
    size = tracker.stop_position()
    lines = []
    has_ended = threading.Event()

    def split_until_the_end():
        while not has_ended.wait(0.0001):
            with reader.paused():
                tracker.try_split(tracker.stop_position() - 1000)

    splitter = threading.Thread(target=split_until_the_end)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    splitter.start()
    try:
        for line in reader.read(source, tracker):
            lines.append(line)
    finally:
        has_ended.set()
        splitter.join()
        sys.setswitchinterval(interval)
    assert lines + _read(source, tracker.stop_position(), size) == expected


def test_files_as_people_save_them(tmp_path):
    long = "é" * 300_000
    for data, expected in [
        ("a\r\nb\r\n", ["a", "b"]),
        ("a\rb\r\r\nc\r", ["a\rb\r", "c\r"]),
        ("\ufeffa\n\n\nb", ["\ufeffa", "", "", "b"]),
        ("a\u2028b\x85c\fd\x1ce\n", ["a\u2028b\x85c\fd\x1ce"]),
        ("\n", [""]),
        (f"a{long}\r\n{long}", [f"a{long}", long]),
    ]:
        (tmp_path / "file").write_bytes(data.encode())
        (tmp_path / "file.gz").write_bytes(gzip.compress(data.encode()))
        for source in _source(tmp_path / "file"), _source(tmp_path / "file.gz"):
            assert list(text.BlockReader().read(source, _whole(source))) == expected


def test_a_delimiter_may_be_a_part_of_a_character(tmp_path):
    (tmp_path / "file").write_bytes(b"a\xa9b\xa9" + "é".encode())
    source = _source(tmp_path / "file", delimiter=b"\xa9")
    assert _read(source, 0, 4) == ["a", "b"]
    with pytest.raises(UnicodeDecodeError, match="unexpected end of data"):
        _read(source, 4, 6)


def test_invalid_utf8_gives_beams_error_and_the_files_name(tmp_path):
    (tmp_path / "file").write_bytes(b"good\r\ncaf\xe9 au lait\r\nlater\r\n")
    source = _source(tmp_path / "file")
    with pytest.raises(UnicodeDecodeError) as beams:
        list(source.read(_whole(source)))
    records = text.BlockReader().read(source, _whole(source))
    assert next(records) == "good"
    with pytest.raises(UnicodeDecodeError) as ours:
        next(records)
    assert ours.value.args[:4] == beams.value.args[:4]
    assert str(ours.value) == f"{beams.value}, in a line of {tmp_path / 'file'}"


def test_a_header_processor_is_given_the_header(tmp_path, capsys):
    (tmp_path / "file").write_text("title\n#a\n#b\nc\n#d\n")
    functions = (lambda line: line.startswith("#"), print)
    source = _source(tmp_path / "file", skip_header_lines=1, header_processor_fns=functions)
    assert _read(source, 0, 100) == ["c", "#d"]
    assert capsys.readouterr().out == "['#a', '#b']\n"


class _PathCoder(beam.coders.Coder):
    """Pairs each line with whether it was Beam's source that asked for it to be decoded."""

    def decode(self, line):
        return line.decode(), sys._getframe(1).f_code.co_name == "read_records"

    def to_type_hint(self):
        return tuple[str, bool]


class _ShoutingSource(textio._TextSource):
    def read_records(self, *arguments):
        return ((line.upper(), by_beam) for line, by_beam in super().read_records(*arguments))


class _ReadShouting(beam.io.ReadFromText):
    _source_class = _ShoutingSource


def test_a_job_reads_beams_text_sources_by_the_block_and_says_so(tmp_path, caplog):
    path = str(tmp_path / "file")
    (tmp_path / "file").write_text("a\\\nb\n")
    (tmp_path / "file-empty").touch()
    pattern, coder = f"{path}*", _PathCoder()
    by_block = [("a\\", False), ("b", False)]
    with caplog.at_level(logging.INFO), jobs.pipeline("--streambox_explain") as p:
        patterns = p | beam.Create([pattern])
        reads = {
            "Plain": (p, beam.io.ReadFromText(pattern, coder=coder), by_block),
            "Named": (
                p,
                beam.io.ReadFromTextWithFilename(pattern, coder=coder),
                [(path, line) for line in by_block],
            ),
            "All": (
                patterns,
                beam.io.ReadAllFromText(coder=coder, with_filename=True),
                [(path, line) for line in by_block],
            ),
            "Escaped": (
                p,
                beam.io.ReadFromText(pattern, coder=coder, escapechar=b"\\"),
                [("a\\\nb", True)],
            ),
            "Subclass": (p, _ReadShouting(pattern, coder=coder), [("A\\", True), ("B", True)]),
        }
        labelled = [
            source | name >> read | f"Label{name}" >> beam.WithKeys(name).with_output_types(object)
            for name, (source, read, _) in reads.items()
        ]
        expected = [(name, record) for name, (*_, records) in reads.items() for record in records]
        assert_that(labelled | beam.Flatten(), equal_to(expected))
    assert dict(re.findall(r" (\w+)\S* -- .*reads text (.*)", caplog.text)) == {
        "Plain": "by the block",
        "Named": "by the block",
        "All": "by the block",
        "Escaped": "by the line, since it has an escapechar",
    }


def test_the_parts_of_a_source_do_not_each_carry_the_list_of_its_files(tmp_path):
    for number in range(20):
        (tmp_path / f"file-{number}").write_text("a\n")
    source = beam.io.ReadFromText(str(tmp_path / "file-*"))._source
    provider = iobase._SDFBoundedSourceRestrictionProvider()
    pair = source, (provider.initial_restriction(source), None)
    outputs = list(sources.SplitRestriction(None, provider, None).process(pair))
    parts = [part for (_, (part, _)), _ in outputs]
    encode = provider.restriction_coder().encode
    assert list(map(encode, parts)) == list(map(encode, provider.split(source, pair[1][0])))
    assert len(parts) == 20
    assert not any(b"file-1" in pickle.dumps(element) for (element, _), _ in outputs)
