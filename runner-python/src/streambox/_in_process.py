"""Runs a job's SDK harnesses on threads of the program itself, for tests and debugging."""

import contextlib
import hmac
import secrets
import threading
from typing import Any

import grpc
from apache_beam.options.pipeline_options import DebugOptions, PipelineOptions, ProfilingOptions
from apache_beam.options.value_provider import RuntimeValueProvider
from apache_beam.portability.api import beam_fn_api_pb2, beam_fn_api_pb2_grpc, beam_runner_api_pb2
from apache_beam.runners.worker import sdk_worker_main
from apache_beam.utils import profiler, thread_pool_executor

from streambox import _compiled, _large_groups
from streambox._failures import Failure, Failures
from streambox._sdk_harness import SdkHarness

_SECRET_PARAMETER = "secret"
_MAX_TEARDOWN_SECONDS = 60


class WorkerPool(beam_fn_api_pb2_grpc.BeamFnExternalWorkerPoolServicer):
    """Starts a harness whenever one job asks for it, until it is closed. Thread-safe.

    A harness runs whatever code it is sent. So the pool listens only on loopback, and starts one
    only for a caller that has the secret in the job's environment.
    """

    def __init__(self, options: PipelineOptions, failures: Failures) -> None:
        _compiled.install()
        _large_groups.install()
        # As on Beam's own runner, a ValueProvider that was given no value then has its default.
        if RuntimeValueProvider.runtime_options is None:
            RuntimeValueProvider.set_runtime_options({})
        self._failures = failures
        self._arguments = {
            "state_cache_size": sdk_worker_main._get_state_cache_size_bytes(options),
            "data_buffer_time_limit_ms": sdk_worker_main._get_data_buffer_time_limit_ms(
                options.view_as(DebugOptions).experiments or []
            ),
            "profiler_factory": profiler.Profile.factory_from_options(
                options.view_as(ProfilingOptions)
            ),
        }
        self._secret = secrets.token_hex()
        # The harnesses that are running, each with an event that is set once it has ended.
        self._harnesses: dict[str, tuple[SdkHarness, threading.Event]] = {}
        self._server = grpc.server(
            thread_pool_executor.shared_unbounded_instance(), options=[("grpc.so_reuseport", 0)]
        )
        beam_fn_api_pb2_grpc.add_BeamFnExternalWorkerPoolServicer_to_server(self, self._server)
        self._port = self._server.add_insecure_port("127.0.0.1:0")
        self._server.start()

    def payload(self) -> beam_runner_api_pb2.ExternalPayload:
        """Returns the payload of an external environment whose harnesses come from this pool."""
        return beam_runner_api_pb2.ExternalPayload(
            endpoint={"url": f"127.0.0.1:{self._port}"}, params={_SECRET_PARAMETER: self._secret}
        )

    def StartWorker(self, request: Any, context: grpc.ServicerContext) -> Any:
        offered = request.params.get(_SECRET_PARAMETER, "")
        if not hmac.compare_digest(offered.encode(), self._secret.encode()):
            context.abort(grpc.StatusCode.PERMISSION_DENIED, "This pool serves only its own job")
        harness = SdkHarness(
            self._keep,
            control_address=request.control_endpoint.url,
            worker_id=request.worker_id,
            **self._arguments,
        )
        name = request.worker_id
        self._harnesses[name] = harness, threading.Event()
        threading.Thread(target=self._run, args=(name,), name=name, daemon=True).start()
        return beam_fn_api_pb2.StartWorkerResponse()

    def _run(self, worker_id: str) -> None:
        harness, ended = self._harnesses[worker_id]
        with contextlib.closing(harness):
            try:
                harness.run()
            finally:
                del self._harnesses[worker_id]
                ended.set()

    def StopWorker(self, request: Any, context: grpc.ServicerContext) -> Any:
        """Keeps the job from ending until the harness has torn its DoFns down.

        This stops nothing, so it needs no secret. A harness ends when its control stream does.
        """
        if running := self._harnesses.get(request.worker_id):
            harness, ended = running
            if not harness.is_running_bundle():
                ended.wait(_MAX_TEARDOWN_SECONDS)
        return beam_fn_api_pb2.StopWorkerResponse()

    def _keep(self, failure: Failure) -> None:
        self._failures.add(failure.id, lambda: failure)

    def close(self) -> None:
        self._server.stop(grace=None)
