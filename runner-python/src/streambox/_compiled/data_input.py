"""The operations that decode a stage's input, and feed it to the stage's first loop."""

import itertools
import math
import struct
from collections.abc import Iterator, Sequence
from typing import Any

from apache_beam.coders import coder_impl
from apache_beam.runners.worker import bundle_processor

from streambox._compiled import failures, wire_format
from streambox._compiled.loops import Element, Loop
from streambox._compiled.operations import CompiledOperation
from streambox._compiled.wire_format import TIMESTAMP_BYTES, TIMESTAMP_OFFSET

# An element's value, its timestamp in microseconds, its windows and its pane.
_Decoded = tuple[Any, int, Sequence[Any], Any]


class InputOperation(bundle_processor.DataInputOperation, CompiledOperation):
    """Starts a stage's loop. Beam's control thread may split its input, as it does Beam's own."""

    def process_encoded(self, encoded: bytes) -> None:
        # Each value that the loop is given holds its own metadata, which `write` unpacks.
        self.run(self._decode(encoded), timestamp=0, windows=(), pane=None)

    def write(self, loop: Loop, element: Element) -> None:
        loop.line(f"{', '.join(element)} = {element.value}")
        self.write_output(loop, element)

    def _decode(self, encoded: bytes) -> Iterator[_Decoded]:
        """Yields each element's value and metadata, until the end or the point of a split."""
        coder = self.windowed_coder
        windows_coder = wire_format.windows_coder_of(coder)
        pair_coders = [part.get_impl() for part in wire_format.pair_coders_of(coder)]
        decode_key = pair_coders[0].decode_from_stream if pair_coders else None
        last_coder = pair_coders[1] if pair_coders else coder.wrapped_value_coder.get_impl()
        decode = last_coder.decode_from_stream
        stream = coder_impl.create_InputStream(encoded)
        size = len(encoded)
        # No encoding of windows and a pane is the start of another, so a match is of the whole.
        windows_and_pane: bytes | None = None
        while left := stream.size():
            with self.splitting_lock:
                if self.index + 1 == self.stop:
                    return
                self.index += 1
            try:
                timestamp = (stream.read_bigendian_uint64() - TIMESTAMP_OFFSET) * 1000
                start = size - left + TIMESTAMP_BYTES
                if windows_and_pane and encoded.startswith(windows_and_pane, start):
                    stream.read(len(windows_and_pane))
                else:
                    windows = windows_coder.decode_from_stream(stream, True)
                    pane = wire_format.PANE_CODER.decode_from_stream(stream, True)
                    windows_and_pane = encoded[start : size - stream.size()]
                if decode_key:
                    value = decode_key(stream, True), decode(stream, True)
                else:
                    value = decode(stream, True)
            except Exception as error:
                raise ValueError(f"Error decoding input stream with coder {coder}") from error
            yield value, timestamp, windows, pane


class ColumnsInputOperation(InputOperation):
    """The input of a stateful stage, whose records come by column and so are decoded in bulk.

    The job server's class RecordColumns encodes them, as docs/dev/formats.md describes.
    """

    # The index of the first record that has been given back, or infinity.
    stop: float

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        pair = self.windowed_coder.wrapped_value_coder
        window_and_pane = coder_impl.TupleCoderImpl(
            [self.windowed_coder.window_coder.get_impl(), wire_format.PANE_CODER]
        )
        self._columns_coder = coder_impl.TupleCoderImpl(
            [
                coder_impl.BytesCoderImpl(),
                _runs_coder_of(pair.key_coder().get_impl()),
                _runs_coder_of(window_and_pane),
                coder_impl.ListCoderImpl(pair.value_coder().get_impl()),
            ]
        )
        # The values that the loop has yet to take. Meanwhile `index` is that of the last of them.
        self._values: Iterator[Any] = iter(())

    def _decode(self, encoded: bytes) -> Iterator[_Decoded]:
        try:
            micros, keys, metadata, values = self._columns_coder.decode(encoded)
        except Exception as error:
            failures.raise_in_step(error, self.name_context.logging_name())
        with self.splitting_lock:
            if self.index + 1 >= self.stop:
                return iter(())
            self.index += len(values)
            self._values = iter(values)
        # A split ends the values before the other columns.
        return zip(
            zip(_expand(keys), self._values, strict=False),
            struct.unpack(f"<{len(values)}q", micros),
            _expand([((window,), length) for (window, _), length in metadata]),
            _expand([(pane, length) for (_, pane), length in metadata]),
            strict=False,
        )

    def try_split(
        self, fraction_of_remainder: float, total_size: int, allowed_points: Sequence[int]
    ) -> tuple[int, list[Any], list[Any], int] | None:
        """Gives back all the records that have not begun, which is the only split that is asked."""
        with self.splitting_lock:
            if fraction_of_remainder or allowed_points or not self.started or self.stop < math.inf:
                return None
            # This takes the rest while it holds the interpreter's lock, so the loop needs no other.
            self.index -= len(list(self._values))
            self.stop = self.index + 1
            return self.index, [], [], self.index + 1


def _runs_coder_of(coder: Any) -> Any:
    """Returns a coder of values, each with the number of consecutive records that have it."""
    return coder_impl.ListCoderImpl(
        coder_impl.TupleCoderImpl([coder, coder_impl.VarIntCoderImpl()])
    )


def _expand(runs: list[tuple[Any, int]]) -> Iterator[Any]:
    return itertools.chain.from_iterable(itertools.starmap(itertools.repeat, runs))
