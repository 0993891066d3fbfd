"""Usage: forker.py LISTENING_DESCRIPTOR FOLDER

Forks an SDK harness for each connection from request.py, the script that the job server runs to
start a harness. Once standard input closes, it removes the folder. This process must never start
gRPC, whose threads do not survive a fork.
"""

import argparse
import contextlib
import gc
import logging
import os
import random
import shutil
import socket
import sys
import traceback
import uuid
from pathlib import Path
from typing import NoReturn

# ruff: noqa: E402
# The submitting process has shown the warnings that Beam gives as it is imported.
logging.disable(logging.WARNING)
# The imports make many objects and little garbage, so collecting it would only slow them.
gc.disable()
# Importing NumPy starts a thread for each core, which would spin for a tenth of a second.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")

import grpc
import numpy
from apache_beam.transforms.util import GroupIntoBatches

from streambox import _session
from streambox._processes import harness
from streambox._processes.children import Children

_Generator = random.Random | numpy.random.BitGenerator


def _read_request(requester: socket.socket) -> argparse.Namespace:
    """Reads request.py's arguments, which are separated by a NUL byte and end with two.

    The first is the folder in which the user's program saved the job's settings and main classes.
    """
    received = b""
    while not received.endswith(b"\0\0"):
        more = requester.recv(4096)
        if not more:
            raise EOFError("The request for a harness was cut short")
        received += more
    parser = argparse.ArgumentParser()
    parser.add_argument("job", type=Path)
    parser.add_argument("--id", required=True)
    parser.add_argument("--provision_endpoint", required=True)
    return parser.parse_known_args([os.fsdecode(word) for word in received[:-2].split(b"\0")])[0]


def _find_generators() -> list[_Generator]:
    """Returns every random number generator that the imports have made."""
    values = gc.get_objects()
    kinds = {kind for kind in set(map(type, values)) if issubclass(kind, _Generator)}
    return [value for value in values if type(value) in kinds]


def _reseed(generators: list[_Generator]) -> None:
    """Reseeds the random state that the imports made, which all forks would otherwise share."""
    for generator in generators:
        if isinstance(generator, random.Random):
            generator.seed()
        else:
            generator.state = type(generator)().state
    # GroupIntoBatches makes the id in a sharded key from this prefix and a thread's id, and threads
    # have the same ids in every fork.
    GroupIntoBatches.WithShardedKey._shard_id_prefix = uuid.uuid4().bytes


def _exit(status: int) -> NoReturn:
    """Exits without waiting for the threads that user code has started."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    os._exit(status)


def _become_harness(requester: socket.socket) -> NoReturn:
    try:
        os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
        request = _read_request(requester)
        harness.run(request.job, request.id, request.provision_endpoint)
    except grpc.RpcError:
        # The job server has closed the connection, and reports the reason itself.
        pass
    except BaseException:
        traceback.print_exc()
        _exit(1)
    with contextlib.suppress(OSError):
        # This status lets request.py exit without waiting for this process to be reaped.
        requester.sendall(b"\0")
    _exit(0)


def main() -> None:
    listener = socket.socket(fileno=int(sys.argv[1]))
    _session.never_prestart()
    harness.prepare()
    generators = _find_generators()
    # Without this, each child's garbage collections would touch all of Beam's objects, and so copy
    # the pages that the child shares with this process.
    gc.freeze()
    gc.enable()
    logging.disable(logging.NOTSET)
    children = Children()
    while sys.stdin not in children.select([listener, sys.stdin]):
        with listener.accept()[0] as requester:
            if children.fork(requester) == 0:
                listener.close()
                _reseed(generators)
                _become_harness(requester)
    shutil.rmtree(sys.argv[2], ignore_errors=True)
    children.stop()
    _exit(0)


if __name__ == "__main__":
    main()
