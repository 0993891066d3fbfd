"""Writes records to a number of files that depends only on how many records there are.

Beam's writes make a file for each Beam bundle, and the number of those depends on timing. Here each
bundle spools its encoded records to a temporary file instead, and outputs *segments* that say where
they are. Once all of a destination's segments are known, they are divided into shards of equal
size, and each shard becomes a file. Only the segments are grouped, so no group grows with the data.

In this module a *shard* is the rows of one output file. A *row* is a record, or one row of a record
that is an Arrow table.
"""

import collections
import hashlib
import math
import uuid
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import apache_beam as beam
from apache_beam.coders import coder_impl
from apache_beam.io import textio
from apache_beam.io.filesystem import CompressionTypes
from apache_beam.io.filesystems import FileSystems
from apache_beam.utils.windowed_value import WindowedValue

# A segment's encoded records, or the path, offset and length of the part of a spool file that holds
# them.
Content = bytes | tuple[str, int, int]
# Some content, and the number of rows in it.
Segment = tuple[Content, int]
# For each segment of one output file: its content, and the start and stop of the rows to take.
Shard = list[tuple[Content, int, int]]

_GLOBAL_WINDOW = beam.window.GlobalWindow()
# An output of up to this many rows is not divided.
_MAX_UNDIVIDED_ROWS = 100_000
_MAX_BUFFERED_BYTES = 8 << 20
# Smaller content stays in its segment, since it takes little more room than a file's path would.
_MAX_INLINE_BYTES = 1024
# This selects a coder's nested encoding, which shows where each record ends.
_NESTED = True


def shard_count(rows: int, limit: float = math.inf) -> int:
    """Returns the number of files for this many rows.

    The number grows as the square root of the rows, so a large output has both more files and
    longer ones.
    """
    return int(min(limit, math.ceil(math.sqrt(rows / _MAX_UNDIVIDED_ROWS))))


class ExactCoder(beam.coders.Coder):
    """Encodes records that Beam would not have encoded, and which must come back unchanged.

    The coder of their type may change them, as from a ``Row`` to a named tuple, or from an int to a
    float. So ``typed`` is used only for a record that cannot be pickled.
    """

    def __init__(self, typed: beam.coders.Coder) -> None:
        self._any = beam.coders.FastPrimitivesCoder()
        self._typed = typed

    def encode(self, record: Any) -> bytes:
        try:
            # The first byte says which coder was used: "a" for any value, or "t" for typed.
            return b"a" + bytes(self._any.encode(record))
        except Exception:
            # Pickling runs the record's own code, which may raise anything.
            return b"t" + bytes(self._typed.encode(record))

    def decode(self, encoded: bytes) -> Any:
        return (self._any if encoded.startswith(b"a") else self._typed).decode(encoded[1:])


class RecordFormat:
    """How records are spooled. A record is one row, unless the records are Arrow tables."""

    def __init__(self, coder: beam.coders.Coder, holds_tables: bool = False) -> None:
        self.coder = coder
        self._holds_tables = holds_tables

    def rows_in(self, record: Any) -> int:
        return max(len(record), 1) if self._holds_tables else 1

    def read(self, shard: Shard) -> Iterator[Any]:
        for content, start, stop in shard:
            records = list(self.coder.get_impl().decode_all(_load(content)))
            yield from (
                self._slice_tables(records, start, stop)
                if self._holds_tables
                else records[start:stop]
            )

    def _slice_tables(self, tables: list[Any], start: int, stop: int) -> Iterator[Any]:
        for table in tables:
            rows = self.rows_in(table)
            if start < rows and stop > 0:
                yield table[max(start, 0) : stop]
            start, stop = start - rows, stop - rows


def _load(content: Content) -> bytes:
    if isinstance(content, bytes):
        return content
    path, offset, length = content
    try:
        with FileSystems.open(path, compression_type=CompressionTypes.UNCOMPRESSED) as file:
            file.seek(offset)
            return bytes(file.read(length))
    except Exception as error:
        # Each file system has its own error for a missing file.
        if FileSystems.exists(path):
            raise
        raise FileNotFoundError(
            f"The temporary file {path}, which held records for this write, is gone. If this job "
            "was restored from a savepoint or an older checkpoint, the job that took it went on to "
            "write those records and removed the file. Restore that job's newest checkpoint, or a "
            "savepoint taken with --stop."
        ) from error


class _Buffer:
    def __init__(self) -> None:
        self.stream = coder_impl.create_OutputStream()
        self.rows = 0


class _Spool(beam.DoFn):
    """Outputs pairs of a destination and a segment, in the window of the segment's records."""

    def __init__(self, records: RecordFormat) -> None:
        self._records = records

    def start_bundle(self) -> None:
        self._encode = self._records.coder.get_impl().encode_to_stream
        self._buffers: dict[tuple[Any, Any], _Buffer] = collections.defaultdict(_Buffer)

    def finish_bundle(self) -> Iterable[Any]:
        return self._flush()

    def _folder_for(self, window: Any) -> str:
        raise NotImplementedError

    def _flush(self) -> list[Any]:
        name = f"spool-{uuid.uuid4()}"
        files: dict[str, bytearray] = collections.defaultdict(bytearray)
        outputs = []
        for (destination, window), buffer in self._buffers.items():
            encoded: bytes = buffer.stream.get()
            content: Content = encoded
            if len(encoded) > _MAX_INLINE_BYTES:
                path = FileSystems.join(self._folder_for(window), name)
                content = path, len(files[path]), len(encoded)
                files[path] += encoded
            pair = destination, (content, buffer.rows)
            outputs.append(WindowedValue(pair, window.max_timestamp(), (window,)))
        for path, contents in files.items():
            with FileSystems.create(path, compression_type=CompressionTypes.UNCOMPRESSED) as file:
                file.write(bytes(contents))
        self._buffers.clear()
        return outputs


class SpoolForSink(_Spool):
    """Spools the records of an ``iobase.Write``. The one destination is the sink's temporary
    folder.
    """

    # The only buffer, or None until it has a record. To look it up costs more than to encode one.
    _buffer: _Buffer | None = None

    def process(self, record: Any, folder: str) -> Iterable[Any] | None:
        buffer = self._buffer
        if buffer is None:
            self._folder = folder
            buffer = self._buffer = self._buffers[folder, _GLOBAL_WINDOW]
        self._encode(record, buffer.stream, _NESTED)
        buffer.rows += self._records.rows_in(record)
        return self._flush() if buffer.stream.size() > _MAX_BUFFERED_BYTES else None

    def _folder_for(self, window: Any) -> str:
        return self._folder

    def _flush(self) -> list[Any]:
        self._buffer = None
        return super()._flush()


class SpoolForFiles(_Spool):
    """Spools the records of a ``fileio.WriteToFiles``. Its outputs have the tag ``tag``.

    With a ``window_coder`` each window has a folder of its own, removed once it is written.
    """

    def __init__(
        self,
        records: RecordFormat,
        destination_of: Callable[[Any], Any],
        tag: str,
        folder: str,
        window_coder: beam.coders.Coder | None,
    ) -> None:
        super().__init__(records)
        self._destination_of = destination_of
        self._tag = tag
        self._folder = folder
        self._window_coder = window_coder
        self._buffered_bytes = 0

    def process(self, record: Any, window: Any = beam.DoFn.WindowParam) -> Iterable[Any]:
        buffer = self._buffers[self._destination_of(record), window]
        before = buffer.stream.size()
        self._encode(record, buffer.stream, _NESTED)
        buffer.rows += self._records.rows_in(record)
        self._buffered_bytes += buffer.stream.size() - before
        return self._flush() if self._buffered_bytes > _MAX_BUFFERED_BYTES else ()

    def _folder_for(self, window: Any) -> str:
        if self._window_coder is None:
            return self._folder
        name = hashlib.sha256(self._window_coder.encode(window)).hexdigest()[:32]
        return str(FileSystems.join(self._folder, name))

    def _flush(self) -> list[Any]:
        self._buffered_bytes = 0
        return [beam.pvalue.TaggedOutput(self._tag, output) for output in super()._flush()]


def spool_folder(pair: tuple[Any, Segment]) -> Iterator[str]:
    """Outputs the folder of the segment's spool file, or nothing if its content is inline."""
    _, (content, _) = pair
    if not isinstance(content, bytes):
        yield FileSystems.split(content[0])[0]


def divide(
    group: tuple[Any, Iterable[Segment]], count_for: Callable[[int], int]
) -> Iterator[tuple[Any, Shard]]:
    """Divides a destination's segments into as many shards as ``count_for`` gives for its rows."""
    destination, segments = group[0], collections.deque(group[1])
    rows_left = sum(rows for _, rows in segments)
    start = 0
    for shards_left in range(count_for(rows_left), 0, -1):
        wanted = rows_left // shards_left
        rows_left -= wanted
        shard: Shard = []
        while wanted:
            content, rows = segments[0]
            stop = min(rows, start + wanted)
            shard.append((content, start, stop))
            wanted -= stop - start
            start = stop
            if stop == rows:
                segments.popleft()
                start = 0
        yield destination, shard


def write_to_sink(pair: tuple[str, Shard], records: RecordFormat, sink: Any) -> Iterator[Any]:
    """Writes a shard with the sink's writers, and outputs what each writer returns.

    A sink that limits the size of a file may need several writers for one shard.
    """
    folder, shard = pair
    if type(sink) is textio._TextSink and not (
        sink.max_records_per_shard or sink.max_bytes_per_shard
    ):
        yield _write_text(sink.open_writer(folder, str(uuid.uuid4())), records, shard)
        return
    writer = None
    for record in records.read(shard):
        if writer is None:
            writer = sink.open_writer(folder, str(uuid.uuid4()))
        writer.write(record)
        if writer.at_capacity():
            yield writer.close()
            writer = None
    if writer is not None:
        yield writer.close()


def _write_text(writer: Any, records: RecordFormat, shard: Shard) -> Any:
    """Writes a shard to one text file, with one call for all the lines of a segment."""
    sink = writer.sink
    separator = b"\n" if sink._append_trailing_newlines else b""
    for part in shard:
        lines = map(sink.coder.encode, records.read([part]))
        sink.write_encoded_record(writer.temp_handle, separator.join(lines))
    return writer.close()


def write_to_file(
    pair: tuple[Any, Shard],
    records: RecordFormat,
    writer: Any,
    passes_pane: bool,
    window: Any = beam.DoFn.WindowParam,
    pane: Any = beam.DoFn.PaneInfoParam,
) -> Iterator[Any]:
    """Writes a shard to a file.

    ``writer`` is the DoFn with which ``WriteToFiles`` writes a group of records.
    """
    destination, shard = pair
    # The writer takes a group whose key is a destination and a shard number. The number is a
    # placeholder.
    group = (destination, -1), records.read(shard)
    yield from writer.process(group, window, pane if passes_pane else None)
