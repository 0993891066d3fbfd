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
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.utils.timestamp import Timestamp

from streambox._compiled import windows, wrappers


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


@pytest.mark.parametrize(
    "fn",
    [
        beam.window.FixedWindows(7, offset=-2.5),
        beam.window.FixedWindows(0.000_003),
        beam.window.SlidingWindows(10, 4, offset=1),
        beam.window.SlidingWindows(0.002, 0.005),
    ],
)
def test_windows_by_the_slice_are_those_of_the_window_fn(fn):
    assigner = windows.assigner_of(fn)
    draw = random.Random(1)
    for _ in range(1000):
        micros = draw.randrange(-40, 40) * draw.choice([1000, 500_000]) + draw.randrange(-1, 2)
        context = fn.AssignContext(Timestamp(micros=micros))
        assert list(assigner.assign(None, micros)) == fn.assign(context)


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
