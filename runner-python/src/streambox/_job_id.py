"""The id from which a job's file writes name their temporary folders."""

import contextlib
import re
import uuid
from pathlib import Path
from typing import Any

from apache_beam.options.pipeline_options import PipelineOptions

from streambox._options import StreamBoxOptions


def job_id(options: PipelineOptions) -> str:
    """Returns an id that no other job has.

    If this process can reach the checkpoint directory, the id is stored there, so that a resumed
    job gets the same id.
    """
    fresh = str(uuid.uuid4())
    flags = options.view_as(StreamBoxOptions).get_all_options(retain_unknown_options=True)
    folder = _checkpoint_folder(flags)
    if folder is not None:
        # The job server refuses a directory that cannot be used, and says why.
        with contextlib.suppress(OSError):
            return _stored_id(folder, fresh)
    return fresh


def _checkpoint_folder(flags: dict[str, Any]) -> Path | None:
    """Returns the job's checkpoint directory, or None unless it is certainly on this machine."""
    # Any Flink master but "[auto]" or "[local]" is a cluster, which may be on other machines.
    masters = (flags["flink_master"], flags.get("flinkMaster"))
    if any(master not in (None, "[auto]", "[local]") for master in masters):
        return None
    has_own_server = not flags["job_endpoint"]
    given = flags["streambox_checkpoint_dir"]
    # A job with no --job_endpoint has its own job server, which this process starts. Flink's
    # --state_backend_storage_path counts only then. Any other server may submit to a Flink cluster,
    # where many jobs share that path.
    if not given and has_own_server and str(flags["checkpointing_interval"] or -1) != "-1":
        given = flags["state_backend_storage_path"]
    path = re.sub(r"^file:(//)?", "", str(given or ""))
    if not path.strip() or "://" in path:
        return None
    # Without --environment_type the job server runs a local script to start harnesses, so it must
    # be on this machine. It has its own working folder, though, so only an absolute path names the
    # same directory for both processes.
    is_here = has_own_server or (not flags["environment_type"] and Path(path).is_absolute())
    return Path(path) if is_here else None


def _stored_id(folder: Path, fresh: str) -> str:
    """Returns the stored id, after storing ``fresh`` if there is none.

    The Java runner's file sinks read and write the same file.
    """
    file = folder / "id"
    if not file.exists():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = folder / f"id.{fresh}"
        draft.touch(mode=0o600)
        draft.write_text(fresh)
        draft.replace(file)
    return file.read_text() or fresh
