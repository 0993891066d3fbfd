"""How file writes name and remove their temporary folders. These tests run no job."""

import apache_beam as beam
import pytest
from apache_beam.io import fileio
from apache_beam.options.pipeline_options import PipelineOptions

from streambox import _file_writes, _graph
from streambox._job_id import job_id
from streambox._steps import shards


def id_with(flags, folder):
    """Returns the id that names a job's temporary folders, with ``folder`` put into the flags."""
    return job_id(PipelineOptions(flags.format(folder).split()))


@pytest.mark.parametrize(
    "flags",
    [
        "--streambox_checkpoint_dir={}",
        "--streamboxCheckpointDir=file://{} --job_endpoint=localhost:1",
        "--stateBackendStoragePath=file://{} --checkpointingInterval=100",
        "--state_backend_storage_path={} --checkpointing_interval=100 --flink_master=[local]",
    ],
)
def test_a_jobs_id_goes_with_its_checkpoints_and_not_their_path(tmp_path, flags):
    folder = tmp_path / "checkpoints"
    first = id_with(flags, folder)
    assert id_with(flags, folder) == first == (folder / "id").read_text()

    folder.rename(tmp_path / "moved")
    assert id_with(flags, tmp_path / "moved") == first
    assert id_with(flags, folder) != first


@pytest.mark.parametrize(
    "flags",
    [
        "--stateBackendStoragePath={}",
        "--stateBackendStoragePath={} --checkpointingInterval=100 --job_endpoint=localhost:1",
        "--streambox_checkpoint_dir={} --flinkMaster=localhost:1",
        "--streambox_checkpoint_dir={} --job_endpoint=localhost:1 --environment_type=DOCKER",
    ],
)
def test_jobs_that_may_share_a_path_share_no_id(tmp_path, flags):
    assert id_with(flags, tmp_path) != id_with(flags, tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_streams_folder_is_removed_after_its_windows_folders(tmp_path):
    p = beam.Pipeline(options=PipelineOptions([]))
    stream = p | beam.Impulse() | beam.WindowInto(beam.window.FixedWindows(1))
    stream.is_bounded = False
    _ = stream | "Write" >> fileio.WriteToFiles(str(tmp_path))
    _file_writes.rewrite(p, p.options)

    steps = {node.full_label: node for node in _graph.nodes(p)}
    (awaited,) = steps["Write/RemoveTempFolder"].inputs
    assert awaited.producer is steps["Write/RemoveSpoolFolders/Remove"]


def test_a_missing_spool_file_is_explained(tmp_path):
    # A write first stores its records in temporary spool files. This output file is to have rows 0
    # to 1 of a spool file that does not exist, given by its path, offset and length.
    shard = [((str(tmp_path / "spool"), 0, 1), 0, 1)]
    with pytest.raises(FileNotFoundError, match="restored from a savepoint or an older checkpoint"):
        list(shards.RecordFormat(beam.coders.BytesCoder()).read(shard))
