"""Adapts a pipeline to the runner, just before Beam translates it for the job server."""

from apache_beam.internal import pickler
from apache_beam.options.pipeline_options import PipelineOptions, PortableOptions
from apache_beam.pipeline import Pipeline

from streambox import _compiled, _display_data, _file_writes, _rows, _timestamps


def apply(pipeline: Pipeline, options: PipelineOptions) -> None:
    if _can_add_steps(options):
        _file_writes.rewrite(pipeline, options)
        _timestamps.keep_microseconds(pipeline)
        _rows.annotate(pipeline, options)
    # A resumed job's display data is compared with its checkpoint's, to detect other input.
    _display_data.add(pipeline)
    _compiled.annotate(pipeline)


def _can_add_steps(options: PipelineOptions) -> bool:
    """Whether the harnesses will be able to unpickle the DoFns that this package adds.

    Cloudpickle pickles them by value. Dill pickles them by name, and only this interpreter is sure
    to have the package installed.
    """
    environment = options.view_as(PortableOptions).environment_type
    return bool(pickler.is_currently_cloudpickle()) or environment in (None, "LOOPBACK")
