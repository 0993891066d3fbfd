"""Submits a job, and sets up what the program does for its harnesses and its user while it runs."""

import contextlib
import copy
from collections.abc import Callable

from apache_beam.options.pipeline_options import (
    DebugOptions,
    FlinkRunnerOptions,
    PipelineOptions,
)
from apache_beam.portability import common_urns, python_urns
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.runners.portability import portable_runner

from streambox import _environments, _progress, _session
from streambox._failures import Failures
from streambox._in_process import WorkerPool
from streambox._options import StreamBoxOptions
from streambox._relay.receiver import Receiver
from streambox._result import Result

_Send = Callable[[beam_runner_api_pb2.Pipeline, PipelineOptions], portable_runner.PipelineResult]


def submit(pipeline: beam_runner_api_pb2.Pipeline, options: PipelineOptions, send: _Send) -> Result:
    """Starts the job with `send`. It waits for a batch job whose code runs in this process."""
    __tracebackhide__ = True
    is_in_process = _environments.is_in_process(options)
    failures = Failures()
    with contextlib.ExitStack() as resources:
        if is_in_process:
            pool = resources.enter_context(contextlib.closing(WorkerPool(options, failures)))
            _use_pool(pipeline, pool)
        job_folders = _session.current().job_folders(_harness_commands(pipeline))
        for folder in job_folders:
            resources.callback(Receiver(folder, failures).close)
        portable = send(pipeline, _options_for_server(options))
        result = Result(portable, failures, resources.pop_all())
    # The program waits for the job at exit, unless the user has seen its outcome by then.
    _session.current().watch(result, job_folders)
    if is_in_process and is_bounded(pipeline):
        # Tests that were written for Beam's own runner expect `run` to wait, and to raise.
        _wait_or_cancel(result)
    elif is_in_process:
        _session.current().keep_thread_pools_for(result)
    return result


def is_bounded(pipeline: beam_runner_api_pb2.Pipeline) -> bool:
    return all(
        collection.is_bounded != beam_runner_api_pb2.IsBounded.UNBOUNDED
        for collection in pipeline.components.pcollections.values()
    )


def _options_for_server(given: PipelineOptions) -> PipelineOptions:
    options = copy.deepcopy(given)
    if _environments.is_in_process(given):
        # With one thread in the engine, a debugger stops in one bundle at a time. There is no
        # progress line, which would overwrite the debugger's prompt.
        flink = options.view_as(FlinkRunnerOptions)
        flink.parallelism = 1 if flink.parallelism == -1 else flink.parallelism
    elif _progress.can_be_shown():
        options.view_as(DebugOptions).add_experiment(_progress.EXPERIMENT)
    # The job server refuses a flag of StreamBox's that it does not know.
    options.view_as(StreamBoxOptions).streambox_in_process = None
    return options


def _use_pool(pipeline: beam_runner_api_pb2.Pipeline, pool: WorkerPool) -> None:
    for environment in pipeline.components.environments.values():
        if environment.urn == python_urns.EMBEDDED_PYTHON_LOOPBACK:
            environment.urn = common_urns.environments.EXTERNAL.urn
            environment.payload = pool.payload().SerializeToString()


def _harness_commands(pipeline: beam_runner_api_pb2.Pipeline) -> list[str]:
    return [
        beam_runner_api_pb2.ProcessPayload.FromString(environment.payload).command
        for environment in pipeline.components.environments.values()
        if environment.urn == common_urns.environments.PROCESS.urn
    ]


def _wait_or_cancel(result: Result) -> None:
    __tracebackhide__ = True
    try:
        result.wait_until_finish()
    finally:
        # After an interrupt the caller has no result with which to cancel the job.
        if not result.has_ended():
            result.cancel()
