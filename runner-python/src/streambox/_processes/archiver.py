"""Usage: archiver.py CLASS_LIST JAVA JVM_OPTION...

Makes a class-data archive beside the class list, and removes stale files from that folder. It
returns at once, and does the work in a fork of the lowest priority, which takes a few seconds.
_class_archive.py describes the files.
"""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

# An archive takes about 60 MB.
_MAX_ARCHIVES = 8
_MAX_DUMPING_SECONDS = 600
_LOWEST_PRIORITY = 19
# A file other than an archive that is this old was left by a process that was killed.
_ABANDONED_SECONDS = 24 * 3600


def dump(classes: Path, jvm: list[str]) -> None:
    """Makes the archive. If that fails, the class list stays, and holds off the next attempt."""
    partial = classes.with_suffix(f".{os.getpid()}.partial")
    try:
        subprocess.run(
            [
                *jvm,
                *("-Xshare:dump", "-XX:+UseSerialGC", "-XX:-UsePerfData"),
                f"-XX:SharedClassListFile={classes}",
                f"-XX:SharedArchiveFile={partial}",
            ],
            check=True,
            timeout=_MAX_DUMPING_SECONDS,
        )
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.rename(classes.with_suffix(f".{partial.stat().st_size}.jsa"))
        classes.unlink()
    finally:
        partial.unlink(missing_ok=True)


def prune(folder: Path, name: str) -> None:
    """Makes room for the archive of this name. A JVM that has mapped a removed file is unharmed."""
    installation = name.split("-")[0]
    others = []
    for file in folder.iterdir():
        try:
            modified = file.stat().st_mtime
        except FileNotFoundError:
            continue
        is_superseded = file.name.startswith(installation) and not file.name.startswith(name)
        if file.suffix == ".jsa" and not is_superseded:
            others.append((modified, file))
        elif is_superseded or time.time() - modified > _ABANDONED_SECONDS:
            file.unlink(missing_ok=True)
    for _, file in sorted(others, reverse=True)[_MAX_ARCHIVES - 1 :]:
        file.unlink(missing_ok=True)


def lower_priority() -> None:
    os.nice(_LOWEST_PRIORITY)
    # Linux may share the processor equally among sessions, and this process has one to itself.
    with contextlib.suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(_LOWEST_PRIORITY))


def main() -> None:
    classes = Path(sys.argv[1])
    if os.fork() == 0:
        lower_priority()
        prune(classes.parent, classes.stem)
        dump(classes, sys.argv[2:])


if __name__ == "__main__":
    main()
