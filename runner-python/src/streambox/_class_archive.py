"""Keeps a class-data archive (AppCDS) of the job server's classes in the user's cache folder.

A JVM that maps such an archive need not parse and verify those classes. An archive fits only the
JVM and the jars that it was made from, so it cannot be shipped. Instead, the first server records
which classes it loads, and once it has exited, archiver.py makes the archive in the background.

Each file's name begins ``INSTALLATION-VERSION``. Those are hashes of where the JVM and jars are,
and of their sizes and modification times.

=================  ============================================================================
``.*.recording``   The classes that a running server has loaded so far.
``.classes``       A finished recording, whose archive is being made or could not be made.
``.*.partial``     An archive that is being written.
``.SIZE.jsa``      A finished archive.
=================  ============================================================================
"""

import contextlib
import hashlib
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from streambox import _java

_ARCHIVER = Path(__file__).parent / "_processes" / "archiver.py"
# The archiver gets no other variables, since some would give its JVM options that fail the dump.
_ARCHIVER_VARIABLES = ("LD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE")
# How long to wait before trying again to make an archive that an earlier attempt did not finish.
_RETRY_SECONDS = 3600
_JVM_OPTION_VARIABLES = ("JAVA_OPTS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")
# A server that has not loaded this class has run no Python code, so its recording would lack much.
_BUNDLE_CLASS = b"io/streambox/beam/internal/fnapi/HarnessBundle"
# A JVM that cannot use an archive runs without it, but would warn on standard output.
_QUIETLY = ("-Xlog:cds*=off",)
# The JVM's own options for archives. Some of them would conflict with ours.
_ARCHIVE_OPTION = re.compile(r"-Xshare|-XX:\S*(Archive|ClassList|AOT)")


class ClassArchive:
    """One job server's use of the archive. Not thread-safe, but processes may share the folder.

    The archive only saves time, so no method fails for want of a usable cache folder.
    """

    def __init__(self, java: str, jar: Path) -> None:
        self._java = java
        self._jar = jar
        self._archive: Path | None = None
        self._recording: Path | None = None
        if not any(_ARCHIVE_OPTION.search(os.getenv(name, "")) for name in _JVM_OPTION_VARIABLES):
            with contextlib.suppress(OSError):
                self._open(_cache_folder(), _name_for(java, jar))

    def _open(self, folder: Path, name: str) -> None:
        for archive in folder.glob(f"{name}.*.jsa"):
            # A JVM may crash on an archive that has been cut short.
            if archive.name == f"{name}.{archive.stat().st_size}.jsa":
                self._archive = archive
                # The archiver removes the archives that have gone unused for longest.
                archive.touch()
                return
            archive.unlink()
        classes = folder / f"{name}.classes"
        if classes.exists() and time.time() - classes.stat().st_mtime < _RETRY_SECONDS:
            return
        classes.unlink(missing_ok=True)
        descriptor, recording = tempfile.mkstemp(".recording", f"{name}.", folder)
        os.close(descriptor)
        self._recording = Path(recording)

    def mapping_options(self) -> list[str]:
        """Returns the options for any JVM whose classpath begins with the server's."""
        return [f"-XX:SharedArchiveFile={self._archive}", *_QUIETLY] if self._archive else []

    def recording_options(self) -> list[str]:
        """Returns the options for the server's own JVM, if it is to record its classes."""
        return [f"-XX:DumpLoadedClassList={self._recording}", *_QUIETLY] if self._recording else []

    def complete(self) -> None:
        """Has an archive made, if classes were recorded. Call it once the server has exited."""
        with contextlib.suppress(OSError):
            if self._recording is not None and _BUNDLE_CLASS in self._recording.read_bytes():
                self._start_archiver(self._recording)
        self.abandon()

    def _start_archiver(self, recording: Path) -> None:
        classes = recording.with_name(recording.name.split(".")[0] + ".classes")
        # Of the programs that have made a recording at the same time, only one gets past this.
        os.link(recording, classes)
        jvm = [self._java, *_java.access_options(self._java), "-cp", str(self._jar)]
        subprocess.run(
            [sys.executable, "-I", "-S", _ARCHIVER, classes, *jvm],
            # Whoever reads this program's output must not have to wait for the archiver.
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=classes.parent,
            env={name: os.environ[name] for name in _ARCHIVER_VARIABLES if name in os.environ},
            start_new_session=True,
            check=False,
        )

    def abandon(self) -> None:
        """Removes the recording, if any."""
        if self._recording is not None:
            with contextlib.suppress(OSError):
                self._recording.unlink()
            self._recording = None


def _cache_folder() -> Path:
    """Makes the folder if need be. Raises OSError if it is not fit to hold archives."""
    cache = os.getenv("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(cache, "streambox", "class-archives")
    # The JVM gives a colon and a percent sign special meanings in these paths.
    if not folder.is_absolute() or re.search("[:%]", cache):
        raise OSError(f"A JVM cannot be given {folder}")
    folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)
    # An archive holds code, so nobody else may have been able to write it.
    for status in (folder.parent.stat(), folder.stat()):
        if status.st_uid != os.geteuid() or status.st_mode & 0o022:
            raise PermissionError(f"{folder} is not this user's alone")
    return folder


def _name_for(java: str, jar: Path) -> str:
    """Raises OSError if ``java`` is only a wrapper, since the JVM behind it could change unseen."""
    home = _java.home_of(java)
    files = [home / "lib/modules", home / "lib/server/libjvm.so", *sorted(jar.parent.glob("*.jar"))]
    versions = [(status.st_size, status.st_mtime_ns) for status in map(os.stat, files)]
    return f"{_hash((str(home), str(jar)))}-{_hash(versions)}"


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
