"""Keeps a line on the terminal with a long job's progress, whose text the job server sends.

Only one job of a process shows its line at a time. Any thread may call these functions.
"""

import contextlib
import os
import sys
import threading

# The job server's class ProgressMessages has the same two names.
EXPERIMENT = "streambox_progress_messages"
MESSAGE_ID = "streambox:progress"

# This erases the rest of the line, and returns the cursor to its start.
_END = "\033[K\r"

_lock = threading.Lock()
_owner: object = None
_is_visible = False


def can_be_shown() -> bool:
    """Whether standard error is a terminal that can rewrite a line."""
    try:
        return sys.stderr.isatty() and os.environ.get("TERM", "dumb") != "dumb"
    except (AttributeError, ValueError):
        return False


def show(job: object, text: str) -> None:
    global _owner
    with _lock:
        _owner = job if _owner is None else _owner
        if _owner is job:
            _replace_line(text)


def erase() -> None:
    """Makes way for other output. The line returns with its job's next report."""
    with _lock:
        if _is_visible:
            _replace_line("")


def end(job: object) -> None:
    """Erases the line for good, if it is this job's."""
    global _owner
    with _lock:
        if _owner is job:
            _owner = None
            _replace_line("")


def _replace_line(text: str) -> None:
    global _is_visible
    _is_visible = bool(text)
    if can_be_shown():
        with contextlib.suppress(OSError):
            sys.stderr.write(text + _END)
            sys.stderr.flush()
