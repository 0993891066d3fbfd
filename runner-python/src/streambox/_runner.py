"""The runner that Beam makes for ``--runner=streambox.StreamBoxRunner``.

The *session* owns the job servers and SDK harnesses that this process starts for its jobs.
"""

import os
import warnings
from collections.abc import Iterable
from typing import Any

import apache_beam
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import (
    DebugOptions,
    PipelineOptions,
    PortableOptions,
)
from apache_beam.pipeline import Pipeline
from apache_beam.portability.api import beam_job_api_pb2_grpc, beam_runner_api_pb2
from apache_beam.runners import runner
from apache_beam.runners.portability import job_server, portable_runner
from apache_beam.transforms import environments
from apache_beam.transforms.ptransform import PTransform

from streambox import _environments, _rewrites, _session, _sql, _submission
from streambox._job_server import PrivateJobServer

_BEAM_RELEASE = "2.77"


def expansion_service(jars: Iterable[str | os.PathLike[str]] = ()) -> str:
    """The address of a Java expansion service that also knows the transforms in ``jars``.

    It needs no Docker, and lasts as long as this process.
    """
    return _session.current().job_server(tuple(os.path.abspath(jar) for jar in jars)).address()


def register_short_name() -> None:
    """Adds the runner to the table in which Beam looks up a name that has no package."""
    runner._RUNNER_MAP.setdefault("streamboxrunner", "streambox.StreamBoxRunner")


class StreamBoxRunner(portable_runner.PortableRunner):
    """Runs a pipeline on a job server of its own, or on the one at ``--job_endpoint``.

    Unless ``--environment_type`` or ``--streambox_in_process`` is given, user code runs in
    processes of this interpreter, one for each core. A program that ends while its job is running
    waits for the job.
    """

    _is_interactive = False
    _has_transforms = False

    def is_interactive(self) -> None:
        """Beam's ``InteractiveRunner`` calls this on the runner that it is given."""
        self._is_interactive = True

    def is_fnapi_compatible(self) -> bool:
        """A pipeline's constructor calls this, so it is the first chance to prestart processes."""
        # The constructor does not pass its options, but has just given them to the file systems.
        # `apply` is passed them, but only after Beam has spent 0.3 s importing IPython.
        options = FileSystems._pipeline_options
        if isinstance(options, PipelineOptions):
            _prestart_job_server(options)
            # The server takes longest to load. If a third process would have to share its core,
            # the one that forks harnesses waits for `apply`.
            if len(os.sched_getaffinity(0)) > 2:
                _prestart_harnesses(options)
        return True

    def apply(self, transform: PTransform, input: Any, options: PipelineOptions) -> Any:
        if not self._has_transforms:
            self._has_transforms = True
            _prestart_harnesses(options)
        _sql.redirect_expansion(transform)
        return super().apply(transform, input, options)

    def default_job_server(self, options: PipelineOptions) -> job_server.JobServer:
        return _Connection(_session.current().job_server())

    def default_environment(self, options: PipelineOptions) -> environments.Environment:
        return _environments.choose(options) or super().default_environment(options)

    def create_job_service_handle(
        self, job_service: beam_job_api_pb2_grpc.JobServiceStub, options: PipelineOptions
    ) -> portable_runner.JobServiceHandle:
        return _Submitter(job_service, options)

    def run_pipeline(self, pipeline: Pipeline, options: PipelineOptions) -> runner.PipelineResult:
        if not apache_beam.__version__.startswith(f"{_BEAM_RELEASE}."):
            warnings.warn(
                f"This StreamBox is built for Beam {_BEAM_RELEASE}, and has not been tested with "
                f"the Beam {apache_beam.__version__} that is installed",
                stacklevel=2,
            )
        if not options.view_as(PortableOptions).job_endpoint:
            # The job server is started early, so that its JVM loads while the pipeline is
            # translated.
            _session.current().job_server()
        _rewrites.apply(pipeline, options)
        return super().run_pipeline(pipeline, options)

    def run_portable_pipeline(
        self, pipeline: beam_runner_api_pb2.Pipeline, options: PipelineOptions
    ) -> runner.PipelineResult:
        debug = options.view_as(DebugOptions)
        if debug.lookup_experiment("pre_optimize") is None:
            # Beam's optimiser would split each combiner into phases, which the runner could not
            # recognise as a native aggregate.
            debug.add_experiment("pre_optimize=none")
        result = _submission.submit(pipeline, options, super().run_portable_pipeline)
        if self._is_interactive and _submission.is_bounded(pipeline):
            # Interactive Beam reads a batch job's results as soon as this returns.
            result.wait_until_finish()
        return result


def _prestart_job_server(options: PipelineOptions) -> None:
    if not options.view_as(PortableOptions).job_endpoint:
        _session.current().prestart_job_server()


def _prestart_harnesses(options: PipelineOptions) -> None:
    if _environments.has_this_package(options) and not _environments.is_in_process(options):
        _session.current().prestart_harnesses()


class _Submitter(portable_runner.JobServiceHandle):
    def get_pipeline_options(self) -> Any:
        """Encodes only the flags that Python knows or the user gave.

        Beam's own method adds a value for each of the job server's Java flags, and harnesses warn
        of those.
        """
        return self.encode_pipeline_options(
            self.options.get_all_options(retain_unknown_options=True)
        )


class _Connection(job_server.JobServer):
    """Presents a job server that this process shares among its jobs as Beam's ``JobServer``."""

    def __init__(self, server: PrivateJobServer) -> None:
        self._server = server

    def start(self) -> beam_job_api_pb2_grpc.JobServiceStub:
        return beam_job_api_pb2_grpc.JobServiceStub(self._server.channel())

    def stop(self) -> None:
        """Leaves the server running, to serve this job's metrics and to run the next job."""
