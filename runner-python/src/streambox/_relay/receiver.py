"""The program's end of the relay."""

import contextlib
import itertools
import operator
import pickle
import selectors
import socket
import sys
import threading
import traceback
from pathlib import Path
from typing import Any

from streambox import _progress
from streambox._failures import Failure, Failures
from streambox._relay import logs, protocol
from streambox._relay.protocol import Kind

_READ_BYTES = 1 << 16


class Receiver:
    """Listens to one job's harnesses until it is closed.

    It owns a thread, which alone uses the connections, and on which the program's log handlers run.
    A notebook shows a thread's output under the cell that started it, so jobs do not share one.
    """

    def __init__(self, job_folder: Path, failures: Failures) -> None:
        self._failures = failures
        settings = logs.LoggingSettings.of_this_process()
        (job_folder / protocol.LOGGING_FILE).write_bytes(pickle.dumps(settings))
        self._listener = socket.socket(socket.AF_UNIX)
        with protocol.address(job_folder) as address:
            self._listener.bind(address)
        self._listener.listen(socket.SOMAXCONN)
        # The second of this pair becomes readable when the first is shut down.
        self._stop, self._stopped = socket.socketpair()
        self._selector = selectors.DefaultSelector()
        # Each connection has the start of a message that has not all arrived.
        self._unread: dict[socket.socket, bytearray] = {}
        self._thread = threading.Thread(target=self._serve, name="streambox-relay", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Returns once everything that the harnesses have sent so far has been delivered."""
        with self._stop:
            self._stop.shutdown(socket.SHUT_WR)
            self._thread.join()

    def _serve(self) -> None:
        with self._listener, self._stopped, self._selector:
            for endpoint in (self._listener, self._stopped):
                self._selector.register(endpoint, selectors.EVENT_READ)
            try:
                while self._stopped not in (ready := self._select()):
                    for readable in ready:
                        if readable is self._listener:
                            self._accept()
                        else:
                            self._read(readable)
            finally:
                self._disconnect()

    def _disconnect(self) -> None:
        """Delivers what has been sent. A harness that runs on then writes to its descriptors."""
        for connection in self._unread:
            connection.shutdown(socket.SHUT_RD)
        while self._unread:
            self._read(next(iter(self._unread)))

    def _select(self) -> list[Any]:
        return [key.fileobj for key, _ in self._selector.select()]

    def _accept(self) -> None:
        connection = self._listener.accept()[0]
        try:
            socket.send_fds(connection, [b"\0"], [Kind.STDOUT, Kind.STDERR])
        except OSError:
            # The program may have closed one of its descriptors.
            with contextlib.suppress(OSError):
                connection.sendall(b"\0")
        self._unread[connection] = bytearray()
        self._selector.register(connection, selectors.EVENT_READ)

    def _read(self, connection: socket.socket) -> None:
        try:
            received = connection.recv(_READ_BYTES)
            self._unread[connection] += received
            self._deliver(_take_messages(self._unread[connection]))
        except ConnectionError:
            # This includes a broken standard output. The harness then writes to its own copy of
            # that, so user code gets the error as it would in a local program.
            received = b""
        if not received:
            self._selector.unregister(connection)
            del self._unread[connection]
            connection.close()

    def _deliver(self, messages: list[tuple[int, bytes]]) -> None:
        for kind, run in itertools.groupby(messages, key=operator.itemgetter(0)):
            payloads = [payload for _, payload in run]
            _progress.erase()
            for payload in payloads if kind > Kind.STDERR else [b"".join(payloads)]:
                try:
                    self._deliver_one(kind, payload)
                except BrokenPipeError:
                    raise
                except BaseException:
                    # The program's handlers and streams may raise, or even call sys.exit, but the
                    # rest must be delivered.
                    with contextlib.suppress(OSError, ValueError):
                        traceback.print_exc()

    def _deliver_one(self, kind: int, payload: bytes) -> None:
        if kind == Kind.LOG_RECORD:
            logs.handle(payload)
        elif kind == Kind.FAILURE:
            failure_id, step, error = pickle.loads(payload)
            self._failures.add(failure_id, lambda: Failure(error.load(), step, failure_id))
        else:
            _write(kind, payload)


def _take_messages(unread: bytearray) -> list[tuple[int, bytes]]:
    """Removes the whole messages, and returns the kind and payload of each."""
    messages = []
    taken = 0
    while (start := taken + protocol.HEADER.size) <= len(unread):
        kind, size = protocol.HEADER.unpack_from(unread, taken)
        if start + size > len(unread):
            break
        taken = start + size
        messages.append((kind, bytes(unread[start:taken])))
    del unread[:taken]
    return messages


def _write(kind: int, output: bytes) -> None:
    stream = sys.stdout if kind == Kind.STDOUT else sys.stderr
    if stream is None:
        return
    try:
        stream.write(output.decode())
    except UnicodeError:
        if hasattr(stream, "buffer"):
            stream.flush()
            stream.buffer.write(output)
        else:
            stream.write(output.decode(errors="replace"))
    stream.flush()
