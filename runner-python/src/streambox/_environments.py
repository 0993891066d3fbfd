"""Chooses the environment in which a job's Python code runs."""

from apache_beam.options.pipeline_options import PipelineOptions, PortableOptions, SetupOptions
from apache_beam.transforms import environments

from streambox import _compiled, _session


def choose(options: PipelineOptions) -> environments.Environment | None:
    """Returns one of this package's environments, or None if the user has named one of Beam's."""
    if options.view_as(PortableOptions).environment_type:
        return None
    command = (
        _session.current()
        .harnesses()
        .command(save_main_session=options.view_as(SetupOptions).save_main_session)
    )
    return environments.ProcessEnvironment(
        command,
        capabilities=[*environments.python_sdk_capabilities(), *_compiled.capabilities()],
        resource_hints=environments.resource_hints_from_options(options),
    )


def has_this_package(options: PipelineOptions) -> bool:
    """Whether the job's harnesses will be this package's own, which can compile stages."""
    return not options.view_as(PortableOptions).environment_type
