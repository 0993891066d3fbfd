"""What a generated loop must keep of Beam's behaviour, beyond the results of random chains."""

import contextlib
import logging
import random
import re
import sys
from collections.abc import Iterator

import apache_beam as beam
import jobs
import pytest
from apache_beam.metrics import Metrics
from apache_beam.runners.common import DoFnSignature
from apache_beam.testing import test_stream
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms import trigger
from apache_beam.utils.timestamp import MAX_TIMESTAMP, MIN_TIMESTAMP, Timestamp

from streambox._compiled import closures, windows, wrappers


def _in_a_loop():
    """Whether the caller was called straight from a generated loop."""
    return sys._getframe(2).f_code.co_filename == "<streambox loop>"


def _one(element):
    return element


def _two(element, other=None):
    return element


@pytest.mark.parametrize(
    ("transform", "result", "unpacks"),
    [
        (beam.Map, wrappers.Result.OUTPUT, False),
        (beam.MapTuple, wrappers.Result.OUTPUT, True),
        (beam.FlatMap, wrappers.Result.OUTPUT_EACH, False),
        (beam.FlatMapTuple, wrappers.Result.OUTPUT_EACH, True),
        (beam.Filter, wrappers.Result.FILTER, False),
    ],
)
@pytest.mark.parametrize("function", [_one, _two])
def test_each_of_beams_wrappers_is_recognised(transform, result, unpacks, function):
    process = DoFnSignature(transform(function).fn).process_method.method_value
    assert wrappers.unwrap(process, 1, False) == (function, result, unpacks)


def test_a_function_that_is_almost_a_wrapper_is_called_as_it_stands():
    def near_misses(fn):
        return lambda x: [fn(x), x], lambda x: [fn(x)][:0], lambda x: [x] if fn(x) else [0]

    for function in near_misses(_one):
        assert wrappers.unwrap(function, 1, False).function is function


def test_a_lambda_with_a_function_inside_is_recognised_wherever_it_was_defined():
    # Before Python 3.11, the outer one has the inner one's qualified name among its constants.
    def here(parts):
        return lambda x: tuple(part(x) for part in parts)

    def there(parts):
        return lambda x: tuple(part(x) for part in parts), lambda x: tuple(x(p) for p in parts)

    same, other = there([len])
    assert closures.match(same, here(None)) == {"parts": [len]}
    assert closures.match(other, here(None)) is None


@pytest.mark.parametrize(
    "fn",
    [
        beam.window.FixedWindows(7, offset=-2.5),
        beam.window.FixedWindows(0.000_003),
        beam.window.SlidingWindows(10, 4, offset=1),
        beam.window.SlidingWindows(0.002, 0.005),
        beam.window.Sessions(90),
        beam.window.Sessions(0.0015),
    ],
)
def test_the_windows_that_a_loop_assigns_are_those_of_the_window_fn(fn):
    assigner = windows.assigner_of(fn)
    draw = random.Random(1)
    for _ in range(1000):
        micros = draw.randrange(-40, 40) * draw.choice([1000, 500_000]) + draw.randrange(-1, 2)
        context = fn.AssignContext(Timestamp(micros=micros))
        assert list(assigner.assign(None, micros)) == fn.assign(context)


def test_a_session_at_either_end_of_time_is_that_of_the_window_fn():
    fn = beam.window.Sessions(90)
    for timestamp in (MIN_TIMESTAMP, MAX_TIMESTAMP - 90, MAX_TIMESTAMP - 1):
        assigned = windows.assigner_of(fn).assign(None, timestamp.micros)
        assert list(assigned) == fn.assign(fn.AssignContext(timestamp))


class _Batched(beam.DoFn):
    def infer_output_type(self, input_type):
        return input_type

    def process_batch(self, batch: list[int]) -> Iterator[list[int]]:
        yield [number + 100 * _in_a_loop() for number in batch]


class _WithContext(beam.DoFn):
    _ten = beam.DoFn.SetupContextParam(contextlib.nullcontext, args=(10,))

    def process(self, number, ten=_ten):
        yield number + ten + 100 * _in_a_loop()


def test_explain_says_which_steps_are_compiled_and_why_others_are_not(caplog):
    with caplog.at_level(logging.INFO), jobs.pipeline("--streambox_explain") as p:
        assert_that(
            p
            | beam.Create([1, 2])
            | "Batched" >> beam.ParDo(_Batched())
            | "Context" >> beam.ParDo(_WithContext())
            | "Plain" >> beam.Map(lambda number: (number, _in_a_loop())),
            equal_to([(11, True), (12, True)]),
        )
    assert re.search(r"fnapi +Batched -- not compiled, since it takes or yields", caplog.text)
    assert re.search(r"fnapi +Context -- not compiled, since it has a context", caplog.text)
    assert re.search(r"compiled +Plain -- in Python", caplog.text)


def test_a_chain_is_deeper_than_python_can_nest_and_each_step_keeps_its_metrics():
    def count_around_output(number):
        Metrics.counter("test", "calls").inc()
        yield number + _in_a_loop()
        Metrics.counter("test", "calls").inc(10)

    p = jobs.pipeline()
    numbers = p | beam.Create([0, 100])
    for step in range(40):
        numbers |= f"Step{step}" >> beam.FlatMap(count_around_output)
    assert_that(numbers, equal_to([40, 140]))
    result = p.run()
    result.wait_until_finish()
    counters = result.metrics().query()["counters"]
    assert {c.key.step: c.attempted for c in counters} == {f"Step{n}": 22 for n in range(40)}


@pytest.mark.full
@pytest.mark.parametrize(
    "step", [beam.Map(lambda number: number + 1), beam.FlatMap(lambda number: [number + 1])]
)
def test_a_chain_may_be_as_long_as_beams_harness_allows(step, tmp_path):
    # Beam unpickles this near the limit of its stack, where it could not import this module.
    def save(number):
        (tmp_path / "out").write_text(f"{number} {sys._getframe(1).f_code.co_filename}")

    with jobs.pipeline("--parallelism=1") as p:
        numbers = p | beam.Impulse() | beam.Map(len)
        for number in range(232):
            numbers |= f"Step{number}" >> step
        _ = numbers | beam.Map(save)
    assert (tmp_path / "out").read_text() == "232 <streambox loop>"


class _ReturnsAString(beam.DoFn):
    def process(self, element):
        return "text"


def _raise_after_an_output(element):
    yield element
    raise ValueError("Too late")


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (beam.Map(lambda element: {}[element]), "a"),
        (beam.FlatMap(_raise_after_an_output), "Too late"),
        (beam.FlatMap(len), "'int' object is not iterable"),
        (beam.ParDo(_ReturnsAString()), "Returning a str from a ParDo or FlatMap is not allowed"),
    ],
)
def test_a_failure_names_its_step_in_the_middle_of_a_loop(transform, message):
    p = jobs.pipeline()
    _ = p | beam.Create(["a"]) | beam.Map(_one) | "Faulty" >> transform | beam.Map(_two)
    with pytest.raises(Exception, match=re.escape(message) + r".* \[while running 'Faulty'\]"):
        p.run().wait_until_finish()


def test_names_of_steps_tags_and_keywords_are_not_read_as_code():
    text = "x'\"\n); raise SystemExit #{0}"

    def route(element, **keywords):
        return beam.pvalue.TaggedOutput(text, (keywords[text], _in_a_loop()))

    with jobs.pipeline() as p:
        outputs = p | beam.Create([0]) | text >> beam.Map(route, **{text: text}).with_outputs()
        assert_that(outputs[text], equal_to([(text, True)]))


def test_a_timestamp_that_is_too_large_fails_its_step_as_on_beams_runner():
    p = jobs.pipeline()
    # This is a time in microseconds, given where seconds are due.
    stamp = beam.Map(lambda element: beam.window.TimestampedValue(element, 1_700_000_000_000_000))
    _ = p | beam.Create([("k", 1)]) | "Stamp" >> stamp | beam.GroupByKey()
    with pytest.raises(OverflowError, match=r"\[while running 'Stamp'\]"):
        p.run().wait_until_finish()


def test_a_triggered_side_input_in_the_global_window_is_read_anew(tmp_path):
    def record(element, side):
        (tmp_path / element).write_text(f"{max(side)} {_in_a_loop()}")

    stream = test_stream.TestStream()
    for number in (1, 2):
        stream = stream.add_elements([number], tag="side").advance_processing_time(1)
        stream = stream.add_elements([f"after-{number}"], tag="main").advance_processing_time(1)
    latest = beam.WindowInto(
        beam.window.GlobalWindows(),
        trigger=trigger.Repeatedly(trigger.AfterCount(1)),
        accumulation_mode=trigger.AccumulationMode.ACCUMULATING,
    )
    with jobs.pipeline("--streaming", "--parallelism=1") as p:
        streams = p | stream
        side = streams["side"] | beam.WithKeys("k") | latest
        side |= beam.CombinePerKey(max) | beam.Values()
        _ = streams["main"] | beam.Map(record, beam.pvalue.AsList(side))
    assert [(tmp_path / f"after-{number}").read_text() for number in (1, 2)] == ["1 True", "2 True"]
