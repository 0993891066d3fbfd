"""What the program and its harnesses must agree on."""

import contextlib
import enum
import os
import struct
from collections.abc import Iterator
from pathlib import Path

# A message is this header, which has its kind and its payload's length, and then that payload.
HEADER = struct.Struct("<BQ")
# This file in the job's folder has the program's pickled `LoggingSettings`.
LOGGING_FILE = "logging"


class Kind(enum.IntEnum):
    """The kinds of message. The two for output have the numbers of their descriptors."""

    STDOUT = 1
    STDERR = 2
    LOG_RECORD = 3
    FAILURE = 4


@contextlib.contextmanager
def address(job_folder: Path) -> Iterator[str]:
    """Gives a path to the job's socket that fits in the 107 bytes of a socket's address."""
    descriptor = os.open(job_folder, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{descriptor}/relay"
    finally:
        os.close(descriptor)
