"""Keeps this process's forks from holding open the pipes to the subprocesses that it started."""

import os
from typing import IO, Any


def close_in_forks(pipe: IO[Any] | None) -> None:
    """Closes the pipe in every fork of this process.

    Each subprocess exits when its standard input closes. A copy of the pipe in a `multiprocessing`
    child would keep it open.
    """
    if pipe is not None:
        os.register_at_fork(after_in_child=pipe.close)
