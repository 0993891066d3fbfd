"""Beam's SDK harness, changed so that it reports each failure once and otherwise says nothing."""

import contextlib
import functools
import logging
import threading
from collections.abc import Callable, Iterator
from typing import Any

import grpc
from apache_beam.portability.api import beam_fn_api_pb2
from apache_beam.runners.worker import sdk_worker, statesampler
from apache_beam.utils import thread_pool_executor

from streambox._failures import Failure

_LOG = logging.getLogger(__name__)
_BEAMS_LOGGERS = (
    "apache_beam.runners.common",
    "apache_beam.runners.worker.bundle_processor",
    "apache_beam.runners.worker.data_plane",
    "apache_beam.runners.worker.sdk_worker",
    "apache_beam.runners.worker.statecache",
)

# Other runners may be using Beam's classes in this process, so their threads are told apart.
_this_thread = threading.local()


class SdkHarness(sdk_worker.SdkHarness):
    """Serves one connection to a job server. One thread makes it and calls `run`.

    `on_failure` is given each failure before the job server hears of it, on the thread that failed.
    """

    def __init__(self, on_failure: Callable[[Failure], None], **arguments: Any) -> None:
        _silence_beam()
        with _in_harness():
            super().__init__(**arguments)
        self._on_failure = on_failure
        self._worker_thread_pool = _BundleThreads()

    def is_running_bundle(self) -> bool:
        bundles = self._bundle_processor_cache
        return bool(bundles.active_bundle_processors)

    def run(self) -> None:
        """Returns once the job server has closed the connection, and the DoFns are torn down."""
        with _in_harness():
            try:
                self._serve()
            except Exception as error:
                if not getattr(error, "_tagged_with_step", False):
                    raise
                # As on Beam's own runner, a failure in teardown does not fail the job.
                _LOG.error("Could not tear a DoFn down", exc_info=Failure.of(error).to_raise())

    def close(self) -> None:
        """Frees what `run` leaves. gRPC may take a fifth of a second to close a young channel."""
        self._report_progress_executor.shutdown(wait=False)
        self._control_channel.close()

    def _serve(self) -> None:
        try:
            super().run()
            return
        except grpc.RpcError:
            # The job server has hung up, and reports the reason itself.
            pass
        self._worker_thread_pool.shutdown()
        self._state_handler_factory.close()
        self._bundle_processor_cache.shutdown()

    def _execute(self, task: Callable[[], Any], request: Any) -> None:
        """Answers a request. Beam's own method would also print and log a failure."""
        with _in_harness(), statesampler.instruction_id(request.instruction_id):
            try:
                response = task()
            except BaseException as error:
                response = beam_fn_api_pb2.InstructionResponse(
                    instruction_id=request.instruction_id, error=self._report(error)
                )
            self._responses.put(response)

    def _report(self, error: BaseException) -> str:
        try:
            failure = Failure.of(error)
            self._on_failure(failure)
            return failure.report()
        except Exception as unexpected:
            # The user's exception class may misbehave, and the job would hang without a response.
            return Failure(unexpected, step=None).report()


class _BundleThreads(thread_pool_executor.UnboundedThreadPoolExecutor):
    """Threads of one harness's own, so that they start under the tracer that coverage has set."""

    def shutdown(self, wait: bool = True) -> None:
        """Does not wait, because the bundle of a job that was cancelled may never end."""
        super().shutdown(wait=False)


@contextlib.contextmanager
def _in_harness() -> Iterator[None]:
    outer = getattr(_this_thread, "is_in_harness", False)
    _this_thread.is_in_harness = True
    try:
        yield
    finally:
        _this_thread.is_in_harness = outer


def _silence_beam() -> None:
    for name in _BEAMS_LOGGERS:
        logging.getLogger(name).addFilter(_is_worth_logging)
    # A test runner may have replaced the hook since the last job.
    if getattr(threading.excepthook, "func", None) is not _report_unless_disconnected:
        threading.excepthook = functools.partial(_report_unless_disconnected, threading.excepthook)


def _is_disconnect(error: BaseException | None) -> bool:
    """Whether the error means only that the job server ended the job. The server reports why."""
    codes = (grpc.StatusCode.CANCELLED, grpc.StatusCode.UNAVAILABLE)
    return isinstance(error, grpc.Call) and error.code() in codes


def _is_worth_logging(record: logging.LogRecord) -> bool:
    if record.exc_info and _is_disconnect(record.exc_info[1]):
        return False
    # Beam logs each exception to which it adds a step's name, and each connection that it makes.
    is_noise = hasattr(record.msg, "_tagged_with_step") or record.levelno == logging.INFO
    is_in_harness = getattr(_this_thread, "is_in_harness", False)
    return not (is_noise and (is_in_harness or _is_grpc_reader(threading.current_thread())))


def _is_grpc_reader(thread: threading.Thread | None) -> bool:
    """Whether it is one of the threads that Beam starts to read a harness's data and state."""
    return thread is not None and thread.name in ("read_grpc_client_inputs", "read_state")


def _report_unless_disconnected(
    report: Callable[[threading.ExceptHookArgs], object], failure: threading.ExceptHookArgs
) -> None:
    """Reports a thread's uncaught exception, unless one of Beam's gRPC readers was disconnected."""
    if not (_is_grpc_reader(failure.thread) and _is_disconnect(failure.exc_value)):
        report(failure)
