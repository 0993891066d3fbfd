"""Python's combiners must give the results of Beam's own runner, wherever they are merged."""

import collections
import logging
import re
import sys
from decimal import Decimal
from fractions import Fraction
from unittest import mock

import apache_beam as beam
import jobs
import numpy as np
import pytest
import restores
from apache_beam.metrics import Metrics
from apache_beam.portability import python_urns
from apache_beam.testing import test_stream
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms import combiners, trigger, window

from streambox._compiled import combine_fns, projections

_NAN, _INFINITY = float("nan"), float("inf")
_LONG = 2**63 - 1

# Each list gives one result, in whatever order and however many parts it is combined.
_NUMBERS = {
    "one": [7],
    "ints": list(range(-10, 40)),
    "overflows": [_LONG, _LONG, 5, -1],
    "underflows": [-_LONG - 1, -1, -_LONG],
    "comes back": [_LONG, _LONG, -_LONG, -_LONG, 3],
    "huge": [10**30, 1, -(10**29)],
    "bools": [True, True, False],
    "one bool": [True],
    "floats": [0.5, -2.25, 1024.0] * 5,
    "negative zero": [-0.0, -0.0],
    "infinite": [_INFINITY, 1.0, -5],
    "both infinities": [_INFINITY, -_INFINITY],
    "only nan": [_NAN, _NAN],
    "mixed": [3, 2.5, True, -4, 8.0],
    "fractions": [Fraction(1, 3), 2, Fraction(-5, 7)],
}
_SUMMABLE = {**_NUMBERS, "decimals": [Decimal("0.10"), Decimal("2.5"), 3]}
_ORDERED = {
    **_SUMMABLE,
    "beyond a double": [2**53 + 1, float(2**53), 2**53 - 1],
    "strings": ["b", "", "\uffff", "\U00010000", "ab"],
    "bytes": [b"\x80", b"\x7f", b"\x7f\x00"],
    "tuples": [(1, "b"), (1, "a"), (0, "z")],
    "one None": [None],
}
# These depend on their order, which is known only within a bundle.
_IN_ORDER = {
    "nan first": [_NAN, 1.0, -1.0],
    "nan later": [1.0, _NAN, -1.0, 2.0],
    "ties": [1, 1.0, True],
    "zeros": [0.0, -0.0, 0],
    "tenths": [0.1] * 25,
}


class _CountsTwice(combiners.CountCombineFn):
    def add_input(self, accumulator, element):
        return accumulator + 2


def _product(values):
    result = 1
    for value in values:
        result = result * value % 1_000_003
    return result


def _of_each(*fns):
    return combiners.SingleInputTupleCombineFn(*fns)


_COUNT, _MEAN = combiners.CountCombineFn(), combiners.MeanCombineFn()
_INTS = {"ints": list(range(1, 40)), "one": [5]}
_PAIRS = {"even": [(1, 2), [3, 4]], "long": [(1, 2, 3), (4, 5)], "short": [(1, 2), (3,)]}
_COMBINES = {
    "sum": (sum, _SUMMABLE),
    "min": (min, _ORDERED),
    "max": (max, _ORDERED),
    "count": (_COUNT, _ORDERED),
    "mean": (_MEAN, _NUMBERS),
    "top": (combiners.TopCombineFn(3), _ORDERED),
    "bottom": (combiners.TopCombineFn(2, reverse=True), _ORDERED),
    "top by": (combiners.TopCombineFn(2, key=lambda value: -value), _INTS),
    "several": (_of_each(sum, min, max, _COUNT, _MEAN), _NUMBERS),
    "nested": (_of_each(_product, _CountsTwice(), _of_each(sum, max)), _INTS),
    "pairs": (combiners.TupleCombineFn(sum, max), _PAIRS),
    "callable": (_product, _INTS),
    "subclass": (_CountsTwice(), _INTS),
}


def _record(element, path, name, at=beam.DoFn.TimestampParam, in_window=beam.DoFn.WindowParam):
    # Python's global window ends a millisecond before that of Java and the engine.
    where = "" if in_window == window.GlobalWindow() else f" at {at.micros} in {in_window}"
    with open(path, "a") as file:
        file.write(f"{name}: {element!a}{where}\n")


def _compare(build, tmp_path, caplog, *flags):
    """Runs a pipeline on both runners, and returns our plan. `build` returns results by name."""
    lines = []
    for p in (
        beam.Pipeline(runner="FnApiRunner", argv=list(flags)),
        jobs.pipeline("--streambox_explain", "--experiments=streambox_unfolded_plan", *flags),
    ):
        path = tmp_path / str(len(lines))
        with caplog.at_level(logging.INFO), p:
            for name, results in build(p).items():
                _ = results | f"Record {name}" >> beam.Map(_record, str(path), name)
        lines.append(sorted(path.read_text().splitlines()))
    assert lines[0]
    assert lines[1] == lines[0]
    return caplog.text


def _keyed(lists, part=0, parts=1):
    """Yields some of each list's values with its name, a second apart."""
    for key, values in lists.items():
        for index, value in list(enumerate(values))[part::parts]:
            yield window.TimestampedValue((key, value), index)


def _sources(p, count):
    """Returns the numbers up to `count`, each in a bundle of its own."""
    return [
        p | f"Start{n}" >> beam.Impulse() | f"Number{n}" >> beam.Map(lambda _, n=n: n)
        for n in range(count)
    ] | beam.Flatten()


@pytest.mark.parametrize(
    ("windows", "names"),
    [
        pytest.param(window.GlobalWindows(), ["several", "top", "callable"], id="some"),
        pytest.param(window.GlobalWindows(), _COMBINES, id="global", marks=pytest.mark.full),
        pytest.param(
            window.SlidingWindows(20, 10), _COMBINES, id="sliding", marks=pytest.mark.full
        ),
        pytest.param(window.Sessions(2), _COMBINES, id="sessions", marks=pytest.mark.full),
    ],
)
def test_awkward_values_in_several_bundles(windows, names, tmp_path, caplog):
    def build(p):
        parts = _sources(p, 2)
        return {
            name: parts
            | f"Values {name}" >> beam.FlatMap(lambda part, lists=lists: _keyed(lists, part, 2))
            | f"Window {name}" >> beam.WindowInto(windows)
            | name >> beam.CombinePerKey(fn)
            for name, (fn, lists) in _COMBINES.items()
            if name in names
        }

    plan = _compare(build, tmp_path, caplog)
    for name in names:
        assert re.search(rf"compiled +{name} -- (not )?lifted.*; in Python", plan)
        assert re.search(rf"compiled +{name} -- extracts outputs; in Python", plan)
        is_known = name not in ("top by", "nested", "callable", "subclass")
        merging = "; in Java" if is_known else ", since Java does not know the CombineFn"
        assert re.search(rf"compiled +{name} -- merges accumulators{merging}", plan)


_Sale = collections.namedtuple("_Sale", "store product price")
_SALES = [_Sale("a", 1, 5), _Sale("a", 1, 2.5), _Sale("a", 2, _LONG), _Sale("b", 1, True)] * 2


def _stamped_sales(_):
    return [window.TimestampedValue(sale, 10 * sale.product) for sale in _SALES]


def _sorted_groups(key, values):
    return key, sorted(map(repr, values))


@pytest.mark.full
def test_order_equal_keys_and_the_transforms_that_are_built_on_combines(tmp_path, caplog):
    def build(p):
        start = p | beam.Impulse()
        ordered = start | "Ordered" >> beam.FlatMap(lambda _: _keyed(_IN_ORDER))
        keys = start | "Keys" >> beam.FlatMap(lambda _: [1.0, 1, True, 0, -0.0, "1", (1,), (1.0,)])
        sales = start | "Sales" >> beam.FlatMap(_stamped_sales)
        numbers = start | "Numbers" >> beam.FlatMap(lambda _: _keyed(_INTS))
        totals = (
            beam.GroupBy("store", odd=lambda sale: sale.product % 2)
            .aggregate_field("price", sum, "total")
            .aggregate_field(lambda sale: -sale.price, min, "least")
            .aggregate_field("price", _MEAN, "mean")
            .aggregate_field("product", _product, "product")
        )
        return {
            "ordered": ordered | "Each" >> beam.CombinePerKey(_of_each(sum, min, max, _MEAN)),
            "counts": keys | combiners.Count.PerElement(),
            "distinct": keys | beam.Distinct(),
            "totals": sales | "Totals" >> totals,
            "fixed totals": sales | "Fixed" >> beam.WindowInto(window.FixedWindows(9)) | totals,
            "session totals": sales
            | "Sessions" >> beam.WindowInto(window.Sessions(5))
            | "In sessions" >> totals,
            "one field": sales
            | "One" >> beam.GroupBy("store").aggregate_field("price", max, "most"),
            "no field": sales | "None" >> beam.GroupBy().aggregate_field("price", max, "most"),
            "groups": sales | "By one" >> beam.GroupBy("store") | beam.MapTuple(_sorted_groups),
            "named groups": sales
            | beam.GroupBy("store", "product")
            | "Sort" >> beam.MapTuple(lambda key, values: _sorted_groups(key._asdict(), values)),
            "values": numbers | beam.GroupByKey() | beam.CombineValues(_MEAN),
            "fanout": numbers | "Fanout" >> beam.CombinePerKey(sum).with_hot_key_fanout(3),
            "arguments": numbers
            | "Cap" >> beam.CombinePerKey(lambda vs, cap: min(max(vs), cap), cap=9),
            "globally": numbers | beam.Values() | beam.CombineGlobally(sum),
            "triggered": numbers
            | "Trigger"
            >> beam.WindowInto(
                window.GlobalWindows(),
                trigger=trigger.AfterWatermark(late=trigger.AfterCount(1)),
                accumulation_mode=trigger.AccumulationMode.ACCUMULATING,
            )
            | "Triggered" >> beam.CombinePerKey(sum),
        }

    plan = _compare(build, tmp_path, caplog)
    assert re.search(r"compiled +Totals/Map.* -- in Python; reads the fields in the loop", plan)


class _Numbered(window.BoundedWindow):
    def __eq__(self, other):
        return self.end == other.end

    def __hash__(self):
        return hash(self.end)

    def __repr__(self):
        return f"window {self.end}"


class _NumberedCoder(beam.coders.Coder):
    def encode(self, value):
        return str(value.end.seconds()).encode()

    def decode(self, encoded):
        return _Numbered(int(encoded))

    def is_deterministic(self):
        return True


class _ByTens(window.NonMergingWindowFn):
    def assign(self, context):
        return [_Numbered(context.timestamp.seconds() // 10 * 10 + 10)]

    def get_window_coder(self):
        return _NumberedCoder()


@pytest.mark.full
def test_keys_of_each_shape_in_custom_windows(tmp_path, caplog):
    keys = {
        int: -5,
        float: 0.5,
        bool: True,
        bytes: b"key",
        tuple[str, int]: ("a", 300),
        tuple[int, ...]: (1, 2, 3),
        str | None: None,
    }

    def build(p):
        parts = _sources(p, 2)
        return {
            str(number): parts
            | f"Values {number}"
            >> beam.FlatMap(lambda n, key=key: _keyed({key: range(25)}, n, 2)).with_output_types(
                tuple[kind, int]
            )
            | f"Window {number}" >> beam.WindowInto(_ByTens())
            | f"Sum {number}" >> beam.CombinePerKey(sum)
            for number, (kind, key) in enumerate(keys.items())
        }

    _compare(build, tmp_path, caplog)


@pytest.mark.full
@pytest.mark.parametrize("one", [1, Fraction(1)])
def test_python_merges_an_open_windows_accumulators_only_if_java_cannot(one):
    stream = test_stream.TestStream()
    for second in range(4):
        stream.add_elements([window.TimestampedValue(n, second) for n in range(100)])
        stream.advance_watermark_to(second + 1)
    merge = combiners.MeanCombineFn.merge_accumulators
    sizes = []

    def note_and_merge(fn, accumulators):
        sizes.append(len(accumulators))
        return merge(fn, accumulators)

    flags = "--streaming", "--streambox_in_process"
    with (
        mock.patch.object(combiners.MeanCombineFn, "merge_accumulators", note_and_merge),
        jobs.pipeline(*flags) as p,
    ):
        assert_that(
            p
            | stream.advance_watermark_to_infinity()
            | beam.Map(lambda n: ("key", n * one))
            | beam.WindowInto(
                window.FixedWindows(60),
                trigger=trigger.AfterWatermark(early=trigger.AfterCount(300)),
                accumulation_mode=trigger.AccumulationMode.ACCUMULATING,
            )
            | beam.CombinePerKey(_MEAN)
            | beam.Map(lambda pair, pane=beam.DoFn.PaneInfoParam: (pair[1], pane.index)),
            equal_to([(49.5, 0), (49.5, 1)]),
        )
    if type(one) is int:
        assert sizes == [1, 1]
    else:
        # Python has merged before each pane, so it never got all of a pane's inputs at once.
        assert len(sizes) > 2
        assert 1 < max(sizes) < 300


@pytest.mark.full
@pytest.mark.parametrize(
    "flags", [[], ["--streambox_stages=fnapi"], ["--environment_type=LOOPBACK"]]
)
def test_an_empty_pane_has_the_identity_if_there_is_one(flags):
    expected = {
        sum: [3, 0],
        max: [2],
        _MEAN: [1.5, _NAN],
        combiners.TopCombineFn(2): [[2, 1], []],
        _of_each(sum, _COUNT): [(3, 2), (0, 0)],
        _of_each(sum, min): [(3, 1)],
        _of_each(_product, min): [(2, 1)],
    }
    if not flags:
        expected[_of_each(_product, _MEAN)] = [(2, 1.5), (1, _NAN)]
    with jobs.pipeline("--streaming", *flags) as p:
        pairs = (
            p
            | test_stream.TestStream()
            .add_elements([1, 2])
            .advance_watermark_to(5)
            .advance_watermark_to_infinity()
            | beam.Map(lambda number: ("key", number))
            | beam.WindowInto(
                window.GlobalWindows(),
                trigger=trigger.Repeatedly(trigger.AfterCount(2)),
                accumulation_mode=trigger.AccumulationMode.DISCARDING,
            )
        )
        for number, (fn, results) in enumerate(expected.items()):
            assert_that(
                pairs
                | f"Combine {number}" >> beam.CombinePerKey(fn)
                | f"Describe {number}" >> beam.MapTuple(lambda key, result: repr(result)),
                equal_to(list(map(repr, results))),
                label=f"Assert {number}",
            )


class _Life(beam.CombineFn):
    """Sums its inputs, and counts in metrics what is called, and from where."""

    def setup(self):
        self.is_set_up = True

    def create_accumulator(self):
        assert self.is_set_up
        return 0

    def add_input(self, accumulator, element):
        Metrics.counter("test", sys._getframe(1).f_code.co_filename).inc()
        return accumulator + element

    def compact(self, accumulator):
        Metrics.counter("test", "compact").inc()
        return accumulator

    def merge_accumulators(self, accumulators):
        return sum(accumulators)

    def extract_output(self, accumulator):
        return accumulator


@pytest.mark.full
def test_full_tables_are_emptied_in_the_middle_of_an_elements_windows():
    keys = 40_000
    p = jobs.pipeline()
    assert_that(
        p
        | beam.Impulse()
        | beam.FlatMap(lambda _: ((key, 1) for _ in range(2) for key in range(keys)))
        | beam.Map(lambda pair: window.TimestampedValue(pair, 0))
        | beam.WindowInto(window.SlidingWindows(3, 1))
        | "Life" >> beam.CombinePerKey(_Life())
        | beam.Values()
        | "Global" >> beam.WindowInto(window.GlobalWindows())
        | combiners.Count.PerElement(),
        equal_to([(2, 3 * keys)]),
    )
    result = p.run()
    result.wait_until_finish()
    counters = result.metrics().query()["counters"]
    counts = {(c.key.step, c.key.metric.name): c.attempted for c in counters}
    # No key was still in its table when it came round again.
    assert counts == {("Life", "<streambox loop>"): 6 * keys, ("Life", "compact"): 6 * keys}


@pytest.mark.full
@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([([], 1)], "unhashable type: 'list'"),
        ([("key", 1), ("key", "a")], r"unsupported operand type\(s\) for \+: 'int' and 'str'"),
    ],
)
def test_a_failure_is_pythons_own(pairs, message):
    with pytest.raises(Exception, match=message), jobs.pipeline() as p:
        _ = p | beam.Impulse() | beam.FlatMap(lambda _: pairs) | beam.CombinePerKey(sum)


class _SellInSecondBundle(beam.DoFn):
    _offsets = beam.DoFn.RestrictionParam(restores.Offsets())

    def process(self, count, tracker=_offsets):
        offset = tracker.current_restriction().start
        if not tracker.try_claim(offset):
            return
        if offset == 0:
            tracker.defer_remainder()
        else:
            yield _Sale("a", 1, 5)


@pytest.mark.full
def test_keys_have_names_even_if_the_first_bundle_was_empty():
    with jobs.pipeline("--parallelism=1") as p:
        assert_that(
            p
            | beam.Create([2])
            | beam.ParDo(_SellInSecondBundle())
            | beam.GroupBy("store").aggregate_field("price", sum, "total")
            | beam.Map(tuple),
            equal_to([("a", 5)]),
        )


@pytest.mark.full
def test_inputs_are_not_changed(tmp_path, caplog):
    def build(p):
        def arrays(_):
            shared = np.array([1, 2])
            return [(key, shared) for key in "abab"]

        pairs = p | beam.Impulse() | beam.FlatMap(arrays)
        return {
            "sum": pairs | "Sum" >> beam.CombinePerKey(sum),
            "mean": pairs | "Mean" >> beam.CombinePerKey(_MEAN),
            "inputs": pairs,
        }

    _compare(build, tmp_path, caplog)


@pytest.mark.full
def test_beams_own_precombine_keeps_timestamps_for_its_optimiser(tmp_path, caplog):
    class Packed(beam.PTransform):
        def annotations(self):
            return {python_urns.APPLY_COMBINER_PACKING: b""}

        def expand(self, pairs):
            return {fn.__name__: pairs | beam.CombinePerKey(fn) for fn in (sum, max)}

    def build(p):
        earliest = window.TimestampCombiner.OUTPUT_AT_EARLIEST
        return (
            p
            | beam.Impulse()
            | beam.FlatMap(lambda _: _keyed(_INTS))
            | beam.WindowInto(window.FixedWindows(20), timestamp_combiner=earliest)
            | Packed()
        )

    plan = _compare(build, tmp_path, caplog, "--experiments=pre_optimize=default")
    assert re.search(r"fnapi +.*Precombine -- not compiled, since its panes take", plan)


def _dofns_of(transform):
    p = beam.Pipeline()
    _ = p | beam.Impulse() | "Test" >> transform
    parts = p.transforms_stack[0].parts[1].parts
    return [part.transform for part in parts]


def test_beams_own_functions_are_recognised():
    by_store = beam.GroupBy("store")
    assert projections.projection_of(_dofns_of(by_store)[0].fn).key_type is None
    projection = projections.projection_of(_dofns_of(by_store.aggregate_field("a", sum, "b"))[0].fn)
    assert projection.key_type._fields == ("store",)
    assert type(combine_fns.inline(_dofns_of(beam.Distinct())[1].fn)) is combine_fns.Distinct
    for transform in beam.Distinct(), combiners.Count.PerElement(), beam.CombineGlobally(sum):
        assert projections.projection_of(_dofns_of(transform)[0].fn)
    for fn in sum, min, max, _COUNT, _MEAN, _of_each(sum, _MEAN):
        assert combine_fns.inline(beam.CombinePerKey(fn).fn).is_small


def test_what_only_resembles_them_is_not():
    class ByLength(beam.GroupBy):
        def _key_func(self):
            return len

    assert projections.projection_of(_dofns_of(ByLength("store"))[0].fn) is None
    assert projections.projection_of(beam.Map(lambda x: (x, None)).fn) is None
    changed = combiners.CountCombineFn()
    changed.add_input = max
    for fn in _CountsTwice(), changed, lambda values: 0, _of_each(sum, _product):
        assert not combine_fns.inline(beam.CombinePerKey(fn).fn).is_small


@pytest.mark.full
@pytest.mark.parametrize("first_flags", [[], ["--streambox_stages=fnapi"]])
def test_a_checkpoint_restores_whichever_language_merged_its_accumulators(first_flags, tmp_path):
    count = 200

    def build(flags):
        return (
            restores.numbers(count, tmp_path, *flags)
            | beam.FlatMap(lambda number: [("int", number), ("fraction", Fraction(number, 2))])
            | beam.WindowInto(
                window.GlobalWindows(),
                trigger=trigger.AfterWatermark(early=trigger.AfterCount(2 * count)),
                accumulation_mode=trigger.AccumulationMode.ACCUMULATING,
            )
            | beam.CombinePerKey(_of_each(sum, max, _COUNT))
            | beam.Map(_record, str(tmp_path / "results"), "total")
        ).pipeline

    restores.interrupt(build(first_flags), tmp_path)
    restores.resume(build([] if first_flags else ["--streambox_stages=fnapi"]), tmp_path)
    assert sorted((tmp_path / "results").read_text().splitlines()) == [
        "total: ('fraction', (Fraction(9950, 1), Fraction(199, 2), 200))",
        "total: ('int', (19900, 199, 200))",
    ]
