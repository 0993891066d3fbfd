"""The operations by which elements enter and leave a compiled stage, in Beam's wire format.

An encoded element is its timestamp, its windows and its pane, and then its value. Neighbouring
elements mostly share their windows and pane, which are then encoded or decoded only once.
"""

import functools
import itertools
import math
import struct
from collections.abc import Iterator, Sequence
from typing import Any

from apache_beam.coders import coder_impl, coders
from apache_beam.portability import common_urns
from apache_beam.runners import common
from apache_beam.runners.worker import bundle_processor, data_plane
from apache_beam.runners.worker.operations import Operation
from apache_beam.utils.timestamp import MIN_TIMESTAMP

from streambox._compiled import failures
from streambox._compiled.loops import Element, Loop
from streambox._compiled.operations import CompiledOperation

# The job server's class RecordColumns has the same name.
_COLUMNS = "streambox:columns:v1"
# A timestamp is encoded as its milliseconds plus this, so that its bytes sort as it does.
_TIMESTAMP_OFFSET = 1 << 63
_MIN_MICROS = MIN_TIMESTAMP.micros
_MAX_BUFFERED_BYTES = 64 << 10
_PANE_CODER = coder_impl.PaneInfoCoderImpl()


def _windows_coder_of(coder: coders.WindowedValueCoder) -> Any:
    return coder_impl.TupleSequenceCoderImpl(coder.window_coder.get_impl())


def _pair_coders_of(coder: coders.WindowedValueCoder) -> list[Any]:
    """Returns the coders of the keys and values, or nothing if the elements are not pairs.

    Calling the two takes about half as long as calling Beam's coder of tuples.
    """
    element = coder.wrapped_value_coder
    is_pair = type(element) is coders.TupleCoder and element.is_kv_coder()
    return list(element.coders()) if is_pair else []


class InputOperation(bundle_processor.DataInputOperation, CompiledOperation):
    """Starts a stage's loop. Beam's control thread may split its input, as it does Beam's own."""

    def process_encoded(self, encoded: bytes) -> None:
        self.run(self._decode(encoded), 0, (), None)

    def write(self, loop: Loop, element: Element) -> None:
        loop.line(f"{', '.join(element)} = {element.value}")
        self.write_output(loop, element)

    def _decode(self, encoded: bytes) -> Iterator[tuple[Any, int, Sequence[Any], Any]]:
        """Yields each element's value and metadata, until the end or the point of a split."""
        coder = self.windowed_coder
        windows_coder = _windows_coder_of(coder)
        pair_coders = [part.get_impl() for part in _pair_coders_of(coder)]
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
                timestamp = (stream.read_bigendian_uint64() - _TIMESTAMP_OFFSET) * 1000
                start = size - left + 8
                if windows_and_pane and encoded.startswith(windows_and_pane, start):
                    stream.read(len(windows_and_pane))
                else:
                    windows = windows_coder.decode_from_stream(stream, True)
                    pane = _PANE_CODER.decode_from_stream(stream, True)
                    windows_and_pane = encoded[start : size - stream.size()]
                if decode_key:
                    value = decode_key(stream, True), decode(stream, True)
                else:
                    value = decode(stream, True)
            except Exception as error:
                raise ValueError(f"Error decoding input stream with coder {coder}") from error
            yield value, timestamp, windows, pane


class ColumnsInputOperation(InputOperation):
    """The input of a stateful stage, whose records come by column and so are decoded in bulk."""

    # The index of the first record that has been given back, or infinity.
    stop: float

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        pair = self.windowed_coder.wrapped_value_coder
        window_and_pane = coder_impl.TupleCoderImpl(
            [self.windowed_coder.window_coder.get_impl(), _PANE_CODER]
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

    def _decode(self, encoded: bytes) -> Iterator[tuple[Any, int, Sequence[Any], Any]]:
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
        if pair_coders := _pair_coders_of(self.windowed_coder):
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
        self._windows_coder = _windows_coder_of(coder)
        self.windows: Sequence[Any] | None = None

    def set(self, timestamp: int, windows: Sequence[Any], pane: Any) -> None:
        out = coder_impl.create_OutputStream()
        self._windows_coder.encode_to_stream(windows, out, True)
        _PANE_CODER.encode_to_stream(pane, out, True)
        self._windows_and_pane: bytes = out.get()
        # A list of windows may have been changed by the time that it comes again.
        self.windows = windows if type(windows) is tuple else None
        self.pane = pane
        self.set_timestamp(timestamp)

    def set_timestamp(self, micros: int) -> None:
        # Beam rounds towards zero.
        millis = micros // 1000 if micros >= 0 else -(-max(micros, _MIN_MICROS) // 1000)
        self.timestamp = micros
        self.encoded = (millis + _TIMESTAMP_OFFSET).to_bytes(8, "big") + self._windows_and_pane


class _PortName(common.NameContext):
    """A port is no step of the user's, so its errors name the step next to it."""

    def __init__(self, transform_id: str, neighbour: str) -> None:
        super().__init__(transform_id, transform_id)
        self._neighbour = neighbour

    def logging_name(self) -> str:
        return self._neighbour


def _make_port(
    operation_type: Any,
    neighbour: Any,
    factory: bundle_processor.BeamTransformFactory,
    transform_id: str,
    port: Any,
    consumers: dict[str, list[Operation]],
) -> Operation:
    return operation_type(
        _PortName(transform_id, neighbour.unique_name),
        transform_id,
        consumers,
        factory.counter_factory,
        factory.state_sampler,
        factory.get_coder(port.coder_id),
        transform_id,
        functools.partial(factory.data_channel_factory.create_data_channel, port),
    )


def create_input(
    factory: bundle_processor.BeamTransformFactory,
    transform_id: str,
    transform: Any,
    port: Any,
    consumers: dict[str, list[Operation]],
) -> Operation | None:
    (collection,) = transform.outputs.values()
    readers = [t for t in factory.descriptor.transforms.values() if collection in t.inputs.values()]
    if _COLUMNS in transform.annotations:
        return _make_port(ColumnsInputOperation, readers[0], factory, transform_id, port, consumers)
    (operations,) = consumers.values()
    # A splittable DoFn's elements are few, and it is split while it processes one of them.
    splittable = common_urns.sdf_components.PROCESS_SIZED_ELEMENTS_AND_RESTRICTIONS.urn
    if any(reader.spec.urn == splittable for reader in readers) or not any(
        isinstance(operation, CompiledOperation) for operation in operations
    ):
        return None
    return _make_port(InputOperation, readers[0], factory, transform_id, port, consumers)


def create_output(
    factory: bundle_processor.BeamTransformFactory,
    transform_id: str,
    transform: Any,
    port: Any,
    consumers: dict[str, list[Operation]],
) -> Operation:
    producers = {
        collection: producer
        for producer in factory.descriptor.transforms.values()
        for collection in producer.outputs.values()
    }
    (collection,) = transform.inputs.values()
    producer = producers[collection]
    # The planner adds a Flatten of one input to change a coder.
    while producer.spec.urn == common_urns.primitives.FLATTEN.urn and len(producer.inputs) == 1:
        (collection,) = producer.inputs.values()
        producer = producers[collection]
    return _make_port(OutputOperation, producer, factory, transform_id, port, consumers)
