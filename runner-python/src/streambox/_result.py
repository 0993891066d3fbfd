"""What running a pipeline returns."""

import time
from typing import Any

from apache_beam.runners import runner
from apache_beam.runners.portability import portable_runner

_POLL_SECONDS = 0.05


class Result(runner.PipelineResult):
    """Beam's portable result, which also knows whether its user has seen how the job ended."""

    def __init__(self, portable: portable_runner.PipelineResult) -> None:
        super().__init__(runner.PipelineState.RUNNING)
        self._portable = portable
        self.is_known = False

    @property
    def state(self) -> str:
        state: str = self._portable.state
        self.is_known |= runner.PipelineState.is_terminal(state)
        return state

    def wait_until_finish(self, duration: float | None = None) -> str:
        """As Beam specifies, ``duration`` is in milliseconds, and none or 0 means no limit."""
        # Beam's own timed wait leaves threads behind that take the next wait's events.
        if duration and not self._ends_within(duration / 1000):
            return self.state
        if self.state == runner.PipelineState.CANCELLED:
            return self.state
        try:
            state: str = self._portable.wait_until_finish()
        except Exception:
            self.is_known = True
            raise
        self.is_known = True
        return state

    def _ends_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not runner.PipelineState.is_terminal(self.state):
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL_SECONDS)
        return True

    def await_at_exit(self) -> None:
        """Starts no thread, which Python may by then forbid."""
        self._ends_within(float("inf"))
        if self.state == runner.PipelineState.FAILED:
            reports = (
                event.message_response.message_text for event in self._portable._message_stream
            )
            raise RuntimeError("The pipeline failed: " + [text for text in reports if text][-1])

    def cancel(self) -> None:
        self.is_known = True
        self._portable.cancel()

    def metrics(self) -> Any:
        """As they are now. Beam's own would keep the first answer for ever."""
        self._portable._metrics = None
        return self._portable.metrics()
