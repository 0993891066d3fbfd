"""A stateful ParDo in a generated loop.

The runner sends a bundle's records in runs of one key and window, and calls each run a work item.
A timer that fires is a work item too. So state is looked up once for each run, by counting, and no
key is ever hashed or encoded for it.
"""

import struct
from collections.abc import Iterable, Iterator
from typing import Any

from apache_beam import DoFn
from apache_beam.transforms import userstate
from apache_beam.transforms.timeutil import TimeDomain
from apache_beam.utils.timestamp import Timestamp

from streambox._compiled import failures, pardo
from streambox._compiled.loops import Element, Loop
from streambox._compiled.state_channel import Change, StateChannel
from streambox._compiled.state_variables import Declaration, StateContext, Variable, WorkItem

# When a timer fires, and where it holds the watermark, in milliseconds.
_TIMES = struct.Struct("<qq")

# The last change to each timer, by its work item's index, its family's number and its tag. It is
# the timer's two times in microseconds, or None if the timer was cleared.
_TimerChanges = dict[tuple[int, int, str], tuple[int, int] | None]


class _Timer(userstate.BaseTimer):
    """One family's timers in one work item. `hold` is None in event time, where each is its own."""

    def __init__(self, changes: _TimerChanges, work_item: int, family: int, hold: int | None):
        self._changes = changes
        self._work_item = work_item
        self._family = family
        self._hold = hold

    def set(self, ts: Any, dynamic_timer_tag: str = "") -> None:
        time = (ts if type(ts) is Timestamp else Timestamp.of(ts)).micros
        hold = time if self._hold is None else self._hold
        self._changes[self._work_item, self._family, dynamic_timer_tag] = time, hold

    def clear(self, dynamic_timer_tag: str = "") -> None:
        self._changes[self._work_item, self._family, dynamic_timer_tag] = None


def _in_runners_order(specs: Iterable[Any]) -> list[Any]:
    """Sorts state or timer specs as the runner numbers them, which is as Java sorts their names."""
    by_name = {spec.name: spec for spec in specs}
    return [by_name[name] for name in sorted(by_name, key=lambda name: name.encode("utf-16-be"))]


class _StateAndTimers(userstate.UserStateContext):
    """The state and timers of the current work item, and the bundle's changes so far.

    The changes are sent after `finish_bundle`, which may use state that the DoFn has kept hold of.
    """

    def __init__(self, context: StateContext, dofn: DoFn) -> None:
        state_specs, timer_specs = map(_in_runners_order, userstate.get_dofn_specs(dofn))
        self._channel = context.channel
        self._declarations = [
            Declaration(context, *numbered) for numbered in enumerate(state_specs)
        ]
        self.variable_numbers = {spec.name: number for number, spec in enumerate(state_specs)}
        self.family_numbers = {spec.name: number for number, spec in enumerate(timer_specs)}
        self.timer_specs = timer_specs
        self._in_event_time = [TimeDomain.is_event_time(spec.time_domain) for spec in timer_specs]
        self.reset()

    def reset(self) -> None:
        # How many of the current work item's records have yet to begin.
        self.records_left = 0
        self.variables: list[Variable] = []
        self._index = -1
        self._work_items: Iterator[tuple[int, int, list[bytes | None]]] = self._channel.work_items(
            len(self._declarations)
        )
        self._all_variables: list[Variable] = []
        self._timer_changes: _TimerChanges = {}
        for declaration in self._declarations:
            declaration.end_bundle()

    def begin_work_item(self, key: Any, window: Any) -> None:
        self._index, self.records_left, inlined = next(self._work_items)
        work_item = WorkItem(self._index, key, window)
        self.variables = [
            declaration.variable_type(declaration, work_item, inlined[declaration.number])
            for declaration in self._declarations
        ]
        self._all_variables += self.variables

    def timer(self, family: int, timestamp: int) -> _Timer:
        hold = None if self._in_event_time[family] else timestamp
        return _Timer(self._timer_changes, self._index, family, hold)

    def get_state(self, state_spec: Any, key: Any, window: Any) -> Variable:
        return self.variables[self.variable_numbers[state_spec.name]]

    def get_timer(
        self, timer_spec: Any, key: Any, window: Any, timestamp: Any, pane: Any
    ) -> _Timer:
        return self.timer(self.family_numbers[timer_spec.name], timestamp.micros)

    def commit(self) -> None:
        for variable in self._all_variables:
            variable.write_changes()
        for (work_item, family, tag), times in self._timer_changes.items():
            if times is None:
                self._channel.change(Change.CLEAR_TIMER, work_item, family, tag.encode())
            else:
                payload = _TIMES.pack(times[0] // 1000, times[1] // 1000) + tag.encode()
                self._channel.change(Change.SET_TIMER, work_item, family, payload)
        self._channel.flush()


class StatefulParDoOperation(pardo.ParDoOperation):
    """Beam's runner calls the timers' callbacks, with the same state as the loop uses."""

    def __init__(
        self,
        name: Any,
        spec: Any,
        counter_factory: Any,
        state_sampler: Any,
        definition: pardo.Definition,
    ) -> None:
        beams_state = definition.user_state
        context = StateContext(
            StateChannel(beams_state._state_handler),
            name.transform_id,
            beams_state._key_coder,
            beams_state._window_coder,
        )
        self._state = _StateAndTimers(context, definition.dofn)
        super().__init__(
            name, spec, counter_factory, state_sampler, definition._replace(user_state=self._state)
        )

    def write(self, loop: Loop, element: Element) -> None:
        state = loop.constant("state", self._state)
        with loop.block(f"if not {state}.records_left"):
            loop.line(f"{state}.begin_work_item({element.value}[0], {element.windows}[0])")
        loop.line(f"{state}.records_left -= 1")
        # The runner sends a stateful step one element for each window.
        self._write_process(loop, element)

    def _expression_for(self, loop: Loop, element: Element, parameter: Any) -> str:
        state = loop.constant("state", self._state)
        if isinstance(parameter, DoFn.StateParam):
            return f"{state}.variables[{self._state.variable_numbers[parameter.state_spec.name]:d}]"
        if isinstance(parameter, DoFn.TimerParam):
            family = self._state.family_numbers[parameter.timer_spec.name]
            return f"{state}.timer({family:d}, {element.timestamp})"
        return super()._expression_for(loop, element, parameter)

    def add_timer_info(self, family_id: str, timer_info: Any) -> None:
        """Ignores Beam's stream for a family's timers, since they are set along with the state."""

    def process_timer(self, family_id: str, timer: userstate.Timer) -> None:
        spec = self._state.timer_specs[self._state.family_numbers[family_id]]
        (window,) = timer.windows
        with self.scoped_process_state:
            self._state.begin_work_item(timer.user_key, window)
            self._runner.process_user_timer(
                spec,
                timer.user_key,
                window,
                timer.fire_timestamp,
                timer.paneinfo,
                timer.dynamic_timer_tag,
            )

    def finish(self) -> None:
        super().finish()
        try:
            # Coders and CombineFns run now, and may have metrics. Their time grows with the bundle,
            # so it is not counted as finishing, which the runner takes for a bundle's overhead.
            with self.scoped_process_state:
                self._state.commit()
        except Exception as error:
            failures.raise_in_step(error, self.name_context.logging_name())

    def reset(self) -> None:
        super().reset()
        self._state.reset()

    def teardown(self) -> None:
        super().teardown()
        self._state.reset()
