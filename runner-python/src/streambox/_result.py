"""What running a pipeline returns."""

import contextlib
import logging
import sys
import threading
from types import TracebackType
from typing import Any

import grpc
from apache_beam.portability.api import beam_job_api_pb2
from apache_beam.runners import runner
from apache_beam.runners.portability import portable_runner

from streambox import _progress
from streambox._failures import Failures

_State = runner.PipelineState
# How long to wait for a job at exit before telling the user that the program is waiting.
_QUIET_SECONDS = 5


class Result(runner.PipelineResult):
    """A submitted job, and whether the user has seen how it ended. Thread-safe.

    It owns a thread that follows the job's messages, and that closes `resources` once the job has
    ended. Only then do the other methods say that it has.
    """

    def __init__(
        self,
        portable: portable_runner.PipelineResult,
        failures: Failures,
        resources: contextlib.ExitStack,
    ) -> None:
        super().__init__(_State.RUNNING)
        self._portable = portable
        # As the program exits, it waits for each job whose outcome the user has not seen.
        self.outcome_seen = False
        self._is_awaited = False
        # The thread sets these three before `_ended`. The state stays None if the job server was
        # lost, which is then the error.
        self._final_state: str | None = None
        self._error: BaseException | None = None
        self._traceback: TracebackType | None = None
        self._ended = threading.Event()
        threading.Thread(
            target=self._follow,
            args=(failures, resources),
            name="streambox-job-messages",
            daemon=True,
        ).start()

    def _follow(self, failures: Failures, resources: contextlib.ExitStack) -> None:
        try:
            with resources:
                resources.callback(self._close_streams)
                resources.callback(self._portable._cleanup)
                resources.callback(_progress.end, self)
                state, report = self._read_messages()
            self._final_state = state
            if state not in (_State.DONE, _State.CANCELLED):
                self._record_failure(state, report, failures)
        except grpc.RpcError as error:
            self._error = RuntimeError(
                f"Pipeline {self._portable._job_id} has lost its job server: {error.details()}"
            )
        except Exception as error:
            self._error = error
        finally:
            self._traceback = self._error.__traceback__ if self._error is not None else None
            self._ended.set()

    def _read_messages(self) -> tuple[str, str]:
        """Returns the job's final state and the text of its last error. It logs other messages."""
        report = ""
        for event in self._portable._message_stream:
            message = event.message_response
            if event.HasField("state_response"):
                if event.state_response.state in portable_runner.TERMINAL_STATES:
                    state = self._portable.runner_api_state_to_pipeline_state
                    return state(event.state_response.state), report
            elif message.message_id == _progress.MESSAGE_ID:
                _progress.show(self, message.message_text)
            elif message.importance == beam_job_api_pb2.JobMessage.JOB_MESSAGE_ERROR:
                if report:
                    logging.error("%s", report)
                report = message.message_text
            else:
                _progress.erase()
                level = portable_runner.MESSAGE_LOG_LEVELS[message.importance]
                logging.log(level, "%s", message.message_text)
        # The Job API does not promise that the final state is among the messages.
        *_, last = self._portable._state_stream
        return self._portable.runner_api_state_to_pipeline_state(last.state), report

    def _close_streams(self) -> None:
        """gRPC complains of a call that is still open as the interpreter exits."""
        for stream in (self._portable._message_stream, self._portable._state_stream):
            if isinstance(stream, grpc.Call):
                stream.cancel()

    def _record_failure(self, state: str, report: str, failures: Failures) -> None:
        failure = failures.take(report)
        if failure is None:
            self._error = RuntimeError(
                f"Pipeline {self._portable._job_id} failed in state {state}: "
                f"{report or 'unknown error'}"
            )
        else:
            self._error = failure.to_raise()
        if not self._is_awaited:
            # The program may never ask. If it does, it is given the traceback then.
            logging.error("The job has failed. %s: %s", type(self._error).__name__, self._error)

    def has_ended(self) -> bool:
        """Unlike `state`, this does not ask the job server, or count as seeing the outcome."""
        return self._ended.is_set()

    @property
    def state(self) -> str:
        if not self.has_ended() or self._final_state is None:
            asked = self._ask_state()
            if asked is not None and not _State.is_terminal(asked):
                return asked
            self._ended.wait()
            self._final_state = self._final_state or asked or _State.UNKNOWN
        self.outcome_seen = True
        return self._final_state

    def _ask_state(self) -> str | None:
        """Returns None if the job server has forgotten the job, as it does in time."""
        try:
            return str(self._portable.state)
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.NOT_FOUND:
                raise
        return None

    def wait_until_finish(self, duration: float | None = None) -> str:
        """As Beam specifies, ``duration`` is in milliseconds, and none or 0 means no limit.

        If user code failed the job, this raises that code's exception.
        """
        __tracebackhide__ = True
        if not self._ends_within(duration / 1000 if duration else None):
            return self.state
        self.outcome_seen = True
        if self._error is not None:
            raise self._error.with_traceback(self._traceback)
        return self.state

    def _ends_within(self, seconds: float | None) -> bool:
        self._is_awaited = True
        try:
            return self._ended.wait(seconds and min(seconds, threading.TIMEOUT_MAX))
        except BaseException:
            # A user who interrupts a wait does not want the program to wait again as it exits.
            self.outcome_seen = True
            raise
        finally:
            self._is_awaited = False

    def await_end(self) -> None:
        """Waits for the job as the interpreter exits."""
        if not self._ends_within(_QUIET_SECONDS):
            _progress.erase()
            print("Waiting for the pipeline to end. Ctrl-C cancels it.", file=sys.stderr)
            self._ends_within(None)

    def await_at_exit(self) -> None:
        """Waits for the job as the interpreter exits, and raises an `Exception` if it failed."""
        self.await_end()
        if isinstance(self._error, Exception):
            raise self._error.with_traceback(self._traceback)
        if self._error is not None:
            raise RuntimeError("The pipeline failed") from self._error

    def cancel(self) -> None:
        self.outcome_seen = True
        self._portable.cancel()

    def metrics(self) -> Any:
        """Returns the current metrics. Beam's own result would cache its first answer for ever."""
        self._portable._metrics = None
        return self._portable.metrics()
