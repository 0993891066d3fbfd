"""The id from which a job's file writes name their temporary folders."""

import contextlib
import re
import uuid
from pathlib import Path
from typing import Any

from apache_beam.options.pipeline_options import PipelineOptions

from streambox._options import StreamBoxOptions


def job_id(options: PipelineOptions) -> str:
    """No other job has it. It is kept for a resume, if the checkpoint directory is within reach."""
    fresh = str(uuid.uuid4())
    flags = options.view_as(StreamBoxOptions).get_all_options(retain_unknown_options=True)
    folder = _checkpoint_folder(flags)
    if folder is not None:
        # The job server refuses a directory that cannot be used, and says why.
        with contextlib.suppress(OSError):
            return _stored_id(folder, fresh)
    return fresh


def _checkpoint_folder(flags: dict[str, Any]) -> Path | None:
    """None unless the job is sure to resume from a directory of this machine."""
    masters = (flags["flink_master"], flags.get("flinkMaster"))
    if any(master not in (None, "[auto]", "[local]") for master in masters):
        return None
    has_own_server = not flags["job_endpoint"]
    given = flags["streambox_checkpoint_dir"]
    # Another server may have a cluster of its own, where many jobs share Flink's path.
    if not given and has_own_server and str(flags["checkpointing_interval"] or -1) != "-1":
        given = flags["state_backend_storage_path"]
    path = re.sub(r"^file:(//)?", "", str(given or ""))
    if not path.strip() or "://" in path:
        return None
    # With the default environment a server is on this machine, but has its own working folder.
    is_here = has_own_server or (not flags["environment_type"] and Path(path).is_absolute())
    return Path(path) if is_here else None


def _stored_id(folder: Path, fresh: str) -> str:
    """Java's sinks use the same file, through ``CheckpointFolder.idOf``."""
    file = folder / "id"
    if not file.exists():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = folder / f"id.{fresh}"
        draft.touch(mode=0o600)
        draft.write_text(fresh)
        draft.replace(file)
    return file.read_text() or fresh
