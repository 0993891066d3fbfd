"""Keeps this process's forks from holding its helpers' pipes open."""

import os
from typing import IO, Any


def close_in_forks(pipe: IO[Any] | None) -> None:
    """A helper ends when its input closes, which a copy in a `multiprocessing` child would stop."""
    if pipe is not None:
        os.register_at_fork(after_in_child=pipe.close)
