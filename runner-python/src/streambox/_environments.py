"""Chooses the environment in which a job's Python code runs."""

from apache_beam.options.pipeline_options import PipelineOptions, PortableOptions, SetupOptions
from apache_beam.transforms import environments

from streambox import _compiled, _session
from streambox._options import StreamBoxOptions


def choose(options: PipelineOptions) -> environments.Environment | None:
    """Returns one of this package's environments, or None if the user has named one of Beam's."""
    if not has_this_package(options):
        return None
    shared = {
        "capabilities": [*environments.python_sdk_capabilities(), *_compiled.capabilities()],
        "resource_hints": environments.resource_hints_from_options(options),
    }
    if is_in_process(options):
        # This is replaced by the address of a worker pool as the job is submitted.
        return environments.PythonLoopbackEnvironment(**shared)
    command = (
        _session.current()
        .harnesses()
        .command(save_main_session=options.view_as(SetupOptions).save_main_session)
    )
    return environments.ProcessEnvironment(command, **shared)


def has_this_package(options: PipelineOptions) -> bool:
    """Whether the job's harnesses will be this package's own, which can compile stages."""
    return is_in_process(options) or not options.view_as(PortableOptions).environment_type


def is_in_process(options: PipelineOptions) -> bool:
    """Whether the job's harnesses will be threads of this process."""
    given = options.view_as(StreamBoxOptions).streambox_in_process
    word = "false" if given is None else str(given).lower()
    if word not in ("true", "false"):
        raise ValueError(f"--streambox_in_process must be true or false, but is {given!r}")
    environment_type = options.view_as(PortableOptions).environment_type
    if word == "true" and environment_type not in (None, "", "LOOPBACK"):
        raise ValueError(
            f"--streambox_in_process cannot be given with --environment_type={environment_type}"
        )
    return word == "true"
