"""A harness's end of the relay."""

import functools
import io
import os
import pickle
import socket
import sys
import threading
from pathlib import Path
from typing import Any

from streambox._failures import Failure
from streambox._failures.pickling import PickledException
from streambox._relay import logs, protocol
from streambox._relay.protocol import Kind

# A longer line is sent in parts, so that output without newlines cannot fill the memory.
_MAX_LINE_BYTES = 1 << 20


class Sender:
    """Owns a harness's connection to the program. Thread-safe.

    It takes over the standard output and error of this process, and its logging.
    """

    def __init__(self, job_folder: Path) -> None:
        self._job_folder = job_folder
        self._forget_connection()
        # A process that user code forks must not mix its messages with this one's.
        os.register_at_fork(after_in_child=self._forget_connection)
        for number, descriptor in enumerate(self._connect(), start=Kind.STDOUT):
            os.dup2(descriptor, number)
            os.close(descriptor)
        self._streams = [self._open(Kind.STDOUT), self._open(Kind.STDERR)]
        sys.stdout, sys.stderr = self._streams
        self.logging_settings: logs.LoggingSettings = pickle.loads(
            (job_folder / protocol.LOGGING_FILE).read_bytes()
        )
        logs.forward(self.logging_settings, functools.partial(self.send, Kind.LOG_RECORD))

    def _forget_connection(self) -> None:
        # A finalizer may print on a thread that is in the middle of printing.
        self._lock = threading.RLock()
        self._socket: socket.socket | None = None

    def _connect(self) -> list[int]:
        """Returns the program's two descriptors, or none if it has stopped listening."""
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            with protocol.address(self._job_folder) as address:
                self._socket.connect(address)
            return socket.recv_fds(self._socket, 1, 2)[1]
        except OSError:
            return []

    def _open(self, kind: Kind) -> io.TextIOWrapper:
        errors = "surrogateescape" if kind == Kind.STDOUT else "backslashreplace"
        lines: Any = _Lines(self, kind)
        return io.TextIOWrapper(lines, "utf-8", errors, write_through=True)

    def send(self, kind: Kind, payload: bytes) -> bool:
        """Returns False if the program has stopped listening, as it does when the job ends."""
        with self._lock:
            if self._socket is None:
                for descriptor in self._connect():
                    os.close(descriptor)
            assert self._socket is not None
            try:
                self._socket.sendall(protocol.HEADER.pack(kind, len(payload)) + payload)
            except OSError:
                return False
            return True

    def send_failure(self, failure: Failure) -> None:
        self.flush()
        pickled = failure.id, failure.step, PickledException.of(failure.error)
        self.send(Kind.FAILURE, pickle.dumps(pickled))

    def flush(self) -> None:
        """Sends any line that has not been ended."""
        for stream in self._streams:
            try:
                stream.flush()
            except (OSError, ValueError):
                continue


class _Lines(io.BufferedIOBase):
    """Sends each line once it is whole, so that harnesses' lines do not mix. Thread-safe."""

    def __init__(self, sender: Sender, kind: Kind) -> None:
        self.name = f"<{kind.name.lower()}>"
        self._sender = sender
        self._kind = kind
        self._start_afresh()
        os.register_at_fork(after_in_child=self._start_afresh)

    def _start_afresh(self) -> None:
        self._lock = threading.RLock()
        self._pending = bytearray()

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return int(self._kind)

    def isatty(self) -> bool:
        return os.isatty(self._kind)

    def write(self, data: Any) -> int:
        with self._lock:
            start = len(self._pending)
            self._pending += data
            end = len(self._pending)
            last_newline = self._pending.rfind(b"\n", start)
            if last_newline >= 0:
                self._send(last_newline + 1)
            elif start > _MAX_LINE_BYTES:
                self._send(end)
            return end - start

    def flush(self) -> None:
        with self._lock:
            if self._pending:
                self._send(len(self._pending))

    def _send(self, size: int) -> None:
        part = bytes(self._pending[:size])
        del self._pending[:size]
        if not self._sender.send(self._kind, part):
            with open(self.fileno(), "wb", closefd=False) as inherited:
                inherited.write(part)
