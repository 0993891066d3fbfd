"""The runner's flags. The job server checks the values of those that are for it."""

import argparse

from apache_beam.options.pipeline_options import PipelineOptions

# Each of these names is given the prefix "streambox_".
_STREAMBOX_FLAGS_WITH_VALUES = {
    "ui_port": "The loopback port for the job page and its Prometheus metrics.",
    "memory": "The engine's memory budget, such as 4g.",
    "spill_dir": "The directory for what does not fit the memory budget.",
    "checkpoint_dir": "The directory for checkpoints. A job resumes from the newest there.",
    "hbm": "How much of the memory budget may be in high-bandwidth memory.",
    "placement": "Which memory each kind of structure goes to, such as records=hbm,kpas=dram.",
    "target_delay": "How soon output should follow the watermark, such as 500ms.",
    "grouping": "How native aggregates group their input: auto, sort or hash.",
    "stages": "How user code runs: auto to compile stages, or fnapi for Beam's own harnesses.",
    "harness_start_seconds": "How long an SDK harness has to connect.",
    "worker": "The HOST:PORT of a streambox-worker to run the engine.",
    "worker_ca": "A PEM file of the certificates that the worker's must be signed by.",
    "worker_token_file": "A file that holds the worker's token.",
    "transport": "What carries records to and from the worker: auto, shm, rdma or tcp.",
}
# These flags have the names that Beam's Flink runner uses.
_FLINK_COMPATIBLE = {
    "checkpointing_interval": "Milliseconds between checkpoints.",
    "number_of_execution_retries": "How many times a job that fails is restarted.",
    "execution_retry_delay": "Milliseconds to wait before a restart.",
    "state_backend_storage_path": "Stands in for --streambox_checkpoint_dir, given an interval.",
    "tolerable_checkpoint_failure_number": "How many checkpoints may fail in a row.",
    "savepoint_path": "A savepoint to begin from.",
}
_SWITCHES = {
    "streambox_explain": "Show where each step will run, and why, before the job starts.",
    "streambox_in_process": "Run Python code in this process, for tests and debugging.",
    "streambox_drain": "Drain the job from its start.",
    "streambox_allow_other_users": "Admit all local users to the job's listeners on loopback.",
    "allow_non_restored_state": "Drop the state of steps that the pipeline no longer has.",
}


def _spellings(name: str) -> tuple[str, str]:
    first, *rest = name.split("_")
    return f"--{name}", f"--{first}{''.join(map(str.title, rest))}"


class StreamBoxOptions(PipelineOptions):
    """The runner's flags.

    Each flag may be spelt as in Python, ``--streambox_memory``, or as in Java,
    ``--streamboxMemory``.
    """

    @classmethod
    def _add_argparse_args(cls, parser: argparse.ArgumentParser) -> None:
        for name, meaning in _SWITCHES.items():
            parser.add_argument(*_spellings(name), nargs="?", const=True, help=meaning)
        for name, meaning in _STREAMBOX_FLAGS_WITH_VALUES.items():
            parser.add_argument(*_spellings(f"streambox_{name}"), help=meaning)
        for name, meaning in _FLINK_COMPATIBLE.items():
            parser.add_argument(*_spellings(name), help=meaning)
