"""Reads Beam's text source by the block, with the results that the source itself would give.

Beam's source finds, claims and decodes one line at a time, in Python. Here each of those is one
call for all the lines of a block. A *block* is whole lines with their delimiters, though the last
line of a file may have none. As in Beam, a line belongs to the range in which it starts.
"""

import contextlib
import itertools
import threading
from collections.abc import Iterator
from typing import Any

from apache_beam import coders
from apache_beam.io import filebasedsource, textio

_READ_BYTES = 64 << 10


def is_text_source(source: object) -> bool:
    return type(source) in (textio._TextSource, textio._TextSourceWithFilename)


class BlockReader:
    """Reads one range at a time, on one thread. Another thread may split it while it is `paused`.

    The range's tracker is not told of a block's lines until they have been output. A pause takes
    back those that have not. So a range can be split after any line, however slow the later steps
    are, and yet nothing is done for each line to allow that.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tracker: Any = None
        self._delimiter = b"\n"
        # The rest of the current block, and its offset in the file.
        self._block = b""
        self._position = 0
        # An iterator over a list of the block's lines, and the length of that list.
        self._lines: Iterator[Any] = iter(())
        self._line_count = 0

    def read(self, source: Any, tracker: Any) -> Iterator[Any]:
        """Does what `source.read(tracker)` does, for any BoundedSource."""
        if type(source) is filebasedsource._SingleFileSource:
            text, path = source._file_based_source, source._file_name
            # Escaped delimiters would need a search for each line, as Beam's source makes.
            if is_text_source(text) and text._escapechar is None:
                records = itertools.chain.from_iterable(self._read_blocks(text, path, tracker))
                has_paths = type(text) is textio._TextSourceWithFilename
                return zip(itertools.repeat(path), records) if has_paths else records
        return iter(source.read(tracker) or ())

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Brings the tracker up to date, and keeps further lines from being output meanwhile."""
        with self._lock:
            self._claim_output_lines()
            yield

    def _read_blocks(self, source: Any, path: str, tracker: Any) -> Iterator[Iterator[Any]]:
        delimiter = source._delimiter or b"\n"
        with source.open_file(path) as file:
            position, blocks = _from_first_line(source, file, tracker.start_position(), delimiter)
            if not tracker.try_claim(position):
                return
            with self._lock:
                self._tracker, self._delimiter, self._position = tracker, delimiter, position
                self._block, self._line_count = b"", 0
            while self._position < tracker.stop_position():
                block = self._block or next(blocks, b"")
                if not block:
                    return
                with self._lock:
                    self._block = _cut(block, tracker.stop_position() - self._position, delimiter)
                    records = self._split_block(source, path)
                yield records
                with self._lock:
                    self._claim_output_lines()

    def _split_block(self, source: Any, path: str) -> Iterator[Any]:
        """Returns the block's records. Each advances `_lines` as it is taken."""
        block, delimiter = self._block, self._delimiter
        strips = source._strip_trailing_newlines
        if strips and source._delimiter is None and b"\r" in block:
            block = block.replace(b"\r\n", b"\n")
        coder = source._coder
        # An ASCII delimiter cannot match a part of a character.
        if type(coder) is coders.StrUtf8Coder and delimiter.isascii():
            with contextlib.suppress(UnicodeDecodeError):
                return self._offer(_split(block.decode(), delimiter.decode(), strips))
        lines = self._offer(_split(block, delimiter, strips))
        if type(coder) is coders.StrUtf8Coder:
            return _decode_each(lines, path)
        return lines if type(coder) is coders.BytesCoder else map(coder.decode, lines)

    def _offer(self, lines: list[Any]) -> Iterator[Any]:
        self._lines, self._line_count = iter(lines), len(lines)
        return self._lines

    def _claim_output_lines(self) -> None:
        """Moves past the lines that have been output, and takes back the others."""
        # `list` empties the iterator without releasing the interpreter's lock, so the reading
        # thread gets only the lines before those counted here, and then asks for another block.
        taken_back = len(list(self._lines))
        output, self._line_count = self._line_count - taken_back, 0
        if output:
            rest = self._block.split(self._delimiter, output)[-1] if taken_back else b""
            self._position += len(self._block) - len(rest)
            self._block = rest
            self._tracker.set_current_position(self._position - 1)


def _from_first_line(
    source: Any, file: Any, start: int, delimiter: bytes
) -> tuple[int, Iterator[bytes]]:
    """Returns the offset of the first line at or after `start`, and the blocks from there on."""
    buffer = source.ReadBuffer(b"", 0)
    after_header = source._process_header(file, buffer)
    if start <= after_header:
        return after_header, _blocks(file, delimiter, buffer.data[buffer.position :])
    # If a line begins exactly at the start, the delimiter before it is found first.
    position = max(0, start - len(delimiter))
    file.seek(position)
    blocks = _blocks(file, delimiter, b"")
    block = next(blocks, b"")
    rest = block.partition(delimiter)[2]
    return position + len(block) - len(rest), itertools.chain([rest] if rest else [], blocks)


def _blocks(file: Any, delimiter: bytes, already_read: bytes) -> Iterator[bytes]:
    pending = bytearray(already_read)
    while data := file.read(_READ_BYTES):
        # Searching only what is new keeps the cost of a very long line in proportion to its length.
        search_from = max(0, len(pending) - len(delimiter) + 1)
        pending += data
        # Beam allows no delimiter that can overlap itself, so it is safe to search backwards.
        last = pending.rfind(delimiter, search_from)
        if last >= 0:
            block = bytes(pending[: last + len(delimiter)])
            del pending[: len(block)]
            yield block
    if pending:
        yield bytes(pending)


def _cut(block: bytes, limit: int, delimiter: bytes) -> bytes:
    """Returns those of the block's lines that start before the offset `limit`."""
    if limit <= 0:
        return b""
    if limit >= len(block):
        return block
    last = block.find(delimiter, max(0, limit - len(delimiter)))
    return block if last < 0 else block[: last + len(delimiter)]


def _split(block: Any, delimiter: Any, strips: bool) -> list[Any]:
    """Splits bytes or a string into lines."""
    lines: list[Any] = block.split(delimiter)
    unterminated = lines.pop()
    if not strips:
        lines = [line + delimiter for line in lines]
    if unterminated:
        lines.append(unterminated)
    return lines


def _decode_each(lines: Iterator[bytes], path: str) -> Iterator[str]:
    """Decodes one line at a time, so that an error holds its line, as Beam's does."""
    for line in lines:
        try:
            text = line.decode()
        except UnicodeDecodeError as error:
            reason = f"{error.reason}, in a line of {path}"
            raise UnicodeDecodeError(error.encoding, line, error.start, error.end, reason) from None
        yield text
