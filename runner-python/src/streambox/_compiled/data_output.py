"""The operation that encodes the elements of one of a stage's outputs, at the end of a loop."""

from collections.abc import Sequence
from typing import Any

from apache_beam.coders import coder_impl, coders
from apache_beam.runners.worker import bundle_processor, data_plane
from apache_beam.utils.timestamp import MIN_TIMESTAMP

from streambox._compiled import wire_format
from streambox._compiled.loops import Element, Loop
from streambox._compiled.operations import CompiledOperation
from streambox._compiled.wire_format import TIMESTAMP_BYTES, TIMESTAMP_OFFSET

_MIN_MICROS = MIN_TIMESTAMP.micros
_MAX_BUFFERED_BYTES = 64 << 10


class OutputOperation(bundle_processor.DataOutputOperation, CompiledOperation):
    """Encodes each element as it comes, since its step may change it afterwards.

    It gathers whole elements in a buffer of its own, because Beam's stream differs for each bundle,
    and another thread may flush it.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._buffer = coder_impl.create_OutputStream()
        self._header = _Header(self.windowed_coder)
        self._max_buffered_bytes = 0

    def set_output_stream(self, output_stream: Any) -> None:
        super().set_output_stream(output_stream)
        # A stream that flushes by the clock must have each element at once.
        is_timed = isinstance(output_stream, data_plane.TimeBasedBufferingClosableOutputStream)
        self._max_buffered_bytes = 0 if is_timed else _MAX_BUFFERED_BYTES

    def process(self, element: Any) -> None:
        self.windowed_coder_impl.encode_to_stream(element, self._buffer, True)
        if self._buffer.size() > self._max_buffered_bytes:
            self._flush()

    def write(self, loop: Loop, element: Element) -> None:
        value, timestamp, windows, pane = element
        header = loop.constant("header", self._header)
        with loop.block(f"if {windows} is not {header}.windows or {pane} is not {header}.pane"):
            loop.line(f"{header}.set({element.metadata})")
        with loop.block(f"elif {timestamp} != {header}.timestamp"):
            loop.line(f"{header}.set_timestamp({timestamp})")
        loop.line(f"{loop.constant('write', self._buffer.write)}({header}.encoded)")
        whole_coder = self.windowed_coder.wrapped_value_coder
        if pair_coders := wire_format.pair_coders_of(self.windowed_coder):
            with loop.block(f"if type({value}) is tuple and len({value}) == 2"):
                for position, coder in enumerate(pair_coders):
                    self._write_encode(loop, coder, f"{value}[{position}]")
            with loop.block("else"):
                self._write_encode(loop, whole_coder, value)
        else:
            self._write_encode(loop, whole_coder, value)
        output = loop.constant("output", self)
        size = loop.constant("size", self._buffer.size)
        with loop.block(f"if {size}() > {output}._max_buffered_bytes"):
            loop.line(f"{output}._flush()")

    def _write_encode(self, loop: Loop, coder: Any, value: str) -> None:
        if type(coder) is coders.StrUtf8Coder:
            # Beam's own implementation would call back into Python for just this.
            write = loop.constant("write", self._buffer.write)
            loop.line(f"{write}({value}.encode('utf-8'), True)")
            return
        encode = loop.constant("encode", coder.get_impl().encode_to_stream)
        loop.line(f"{encode}({value}, {loop.constant('buffer', self._buffer)}, True)")

    def _flush(self) -> None:
        self.output_stream.write(self._buffer.get())
        self._buffer._clear()
        self.output_stream.maybe_flush()

    def finish(self) -> None:
        self._flush()
        super().finish()


class _Header:
    """The metadata of the element that was output last, and its encoding."""

    __slots__ = ("_windows_and_pane", "_windows_coder", "encoded", "pane", "timestamp", "windows")

    def __init__(self, coder: coders.WindowedValueCoder) -> None:
        self._windows_coder = wire_format.windows_coder_of(coder)
        self.windows: Sequence[Any] | None = None

    def set(self, timestamp: int, windows: Sequence[Any], pane: Any) -> None:
        out = coder_impl.create_OutputStream()
        self._windows_coder.encode_to_stream(windows, out, True)
        wire_format.PANE_CODER.encode_to_stream(pane, out, True)
        self._windows_and_pane: bytes = out.get()
        # A list of windows may have been changed by the time that it comes again.
        self.windows = windows if type(windows) is tuple else None
        self.pane = pane
        self.set_timestamp(timestamp)

    def set_timestamp(self, micros: int) -> None:
        # Beam rounds towards zero.
        millis = micros // 1000 if micros >= 0 else -(-max(micros, _MIN_MICROS) // 1000)
        self.timestamp = micros
        encoded = (millis + TIMESTAMP_OFFSET).to_bytes(TIMESTAMP_BYTES, "big")
        self.encoded = encoded + self._windows_and_pane
