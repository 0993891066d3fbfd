"""Random chains of steps, windows and combiners, over pairs of small integers.

Every step takes pairs and gives pairs, so any may follow any other. Its results depend neither on
the order of its input nor on how that is cut into bundles.

No timestamp is negative, because Beam's Python runner rounds those up, even out of their windows.
"""

import operator
import random
from collections.abc import Iterator

import apache_beam as beam
from apache_beam import pvalue
from apache_beam.metrics import Metrics
from apache_beam.transforms import window
from apache_beam.utils.timestamp import Timestamp
from apache_beam.utils.windowed_value import WindowedValue

_MODULUS = 1009


def millis(time):
    """Python's runner ends the global window a millisecond before others do, so that is capped."""
    return min(time.micros // 1000, 1_000_000)


def _whole_millis(count):
    """Runners cut microseconds at different steps, and a float of seconds may have some."""
    return Timestamp(micros=count * 1000)


class _Scale(beam.DoFn):
    def process(self, pair, factor, offset=0):
        if pair[1] % 7:
            return [(pair[0], (pair[1] * factor + offset) % _MODULUS)]
        return None


class _AddMetadata(beam.DoFn):
    def process(
        self,
        pair=beam.DoFn.ElementParam,
        key=beam.DoFn.KeyParam,
        time=beam.DoFn.TimestampParam,
        in_window=beam.DoFn.WindowParam,
    ):
        # Only a step that observes its window is called the same number of times by every runner.
        Metrics.counter("chains", "calls").inc()
        yield key, (pair[1] + millis(time) + millis(in_window.end)) % _MODULUS


class _HoldUntilTheBundleEnds(beam.DoFn):
    def start_bundle(self):
        self._held = []

    def process(self, pair, whole=beam.DoFn.WindowedValueParam):
        self._held.append(whole)

    def finish_bundle(self):
        yield from self._held


class _Route(beam.DoFn):
    def process(self, pair, time=beam.DoFn.TimestampParam, in_window=beam.DoFn.WindowParam):
        yield pair
        if pair[1] % 3 == 0:
            yield pvalue.TaggedOutput("thirds", (pair[0] + 1, pair[1]))
        if pair[1] % 5 == 0:
            yield pvalue.TaggedOutput("fifths", WindowedValue((0, pair[1]), time, [in_window]))
        yield pvalue.TaggedOutput("unread", pair)


class _InBatches(beam.DoFn):
    def infer_output_type(self, input_type):
        return input_type

    def process_batch(self, batch: list[tuple[int, int]]) -> Iterator[list[tuple[int, int]]]:
        yield [(key, value + 1) for key, value in batch]


class _SumOfSquares(beam.CombineFn):
    def create_accumulator(self):
        return [0]

    def add_input(self, accumulator, value):
        accumulator[0] += value * value
        return accumulator

    def merge_accumulators(self, accumulators):
        return [sum(accumulator[0] for accumulator in accumulators)]

    def extract_output(self, accumulator):
        return accumulator[0] % _MODULUS


class _ByParity(window.NonMergingWindowFn):
    def assign(self, context):
        start = context.timestamp.micros // 10**7 * 10
        return [window.IntervalWindow(start, start + 10 + context.element[1] % 2)]

    def get_window_coder(self):
        return beam.coders.coders.IntervalWindowCoder()


class Chain:
    """Applies random steps to a PCollection."""

    def __init__(self, pipeline, seed):
        self._draw = draw = random.Random(seed)
        self._labels = (f"{seed}.{number}" for number in range(10_000))
        self._numbers = self._then(pipeline, beam.Create([2, 3, 5]))
        records = [
            ((draw.randrange(6), draw.randrange(-50, 200)), _whole_millis(draw.randrange(60_000)))
            for _ in range(40)
        ]
        self.pairs = self._then(
            pipeline, beam.Create(records), beam.MapTuple(window.TimestampedValue)
        )
        kinds = [self._plain] * 5 + [self._with_side_input, self._branched]
        kinds += [self._windowed, self._combined] * 2
        for _ in range(draw.randrange(3, 11)):
            self.pairs = draw.choice(kinds)(self.pairs)

    def _then(self, source, *transforms):
        for transform in transforms:
            source = source | next(self._labels) >> transform
        return source

    def _one_of(self, pairs, *choices):
        return self._then(pairs, *self._draw.choice(choices))

    def _plain(self, pairs):
        n = self._draw.randrange(2, 6)
        return self._one_of(
            pairs,
            [beam.Map(lambda pair: (pair[0], pair[1] + n))],
            [beam.Map(lambda pair, a, b=0: (pair[0] % a, pair[1] - b), n, b=4)],
            [beam.Map(operator.itemgetter(1, 0)), beam.KvSwap()],
            [beam.MapTuple(lambda key, value: (value % n, key))],
            [beam.MapTuple(lambda key, value, by=1: (key, value * by % _MODULUS), by=n)],
            [beam.FlatMap(lambda pair: [pair] * (pair[1] % 3))],
            [beam.FlatMapTuple(lambda key, value: ((key + i, value) for i in range(value % 3)))],
            [beam.Filter(lambda pair: pair[1] % n)],
            [beam.Filter(lambda pair, low: pair[1] > low, low=n)],
            [beam.Values(), beam.WithKeys(lambda value: value % n)],
            [beam.Keys(), beam.WithKeys(n)],
            [beam.ParDo(_Scale(), n, offset=1)],
            [beam.ParDo(_AddMetadata())],
            [beam.ParDo(_HoldUntilTheBundleEnds())],
            [
                beam.Map(lambda pair: pair).with_output_types(tuple[int, int]),
                beam.ParDo(_InBatches()),
            ],
            [beam.Reshuffle()],
        )

    def _with_side_input(self, pairs):
        numbers = self._numbers
        table = self._then(numbers, beam.Map(lambda number: (number, number * number)))
        choices = [
            [beam.Filter(lambda pair, few: pair[0] not in few, pvalue.AsList(numbers))],
            [
                beam.MapTuple(
                    lambda key, value, few=(), by=None: (key, value + sum(few) + by.get(key, 0)),
                    by=pvalue.AsDict(table),
                    few=pvalue.AsIter(numbers),
                )
            ],
        ]
        if not pairs.windowing.windowfn.is_merging() and _maps_to_itself(pairs.windowing.windowfn):
            own = pvalue.AsList(self._then(pairs, beam.Values()))
            choices.append([beam.Map(lambda pair, all_: (pair[0], pair[1] + len(all_)), own)])
        return self._one_of(pairs, *choices)

    def _branched(self, pairs):
        match self._draw.randrange(3):
            case 0:
                branches = [self._plain(pairs), self._plain(pairs)]
            case 1:
                parts = self._then(pairs, beam.Partition(lambda pair, n: pair[1] % n, 3))
                branches = [self._plain(parts[0]), parts[2]]
            case _:
                tagged = self._then(pairs, beam.ParDo(_Route()).with_outputs(main="all"))
                branches = [self._plain(tagged.all), self._plain(tagged.thirds), tagged.fifths]
        return self._then(branches, beam.Flatten())

    def _windowed(self, pairs):
        size, delay = self._draw.randrange(2, 15), self._draw.randrange(3000)
        fn = self._draw.choice(
            [
                window.GlobalWindows(),
                window.FixedWindows(size),
                window.FixedWindows(size / 2, offset=0.25),
                window.SlidingWindows(size, size / 2),
                window.SlidingWindows(size, size - 0.5, offset=1),
                window.Sessions(size / 4),
                _ByParity(),
            ]
        )

        def delayed(pair, time=beam.DoFn.TimestampParam):
            # A result in the global window is at the end of time, where no other window fits.
            return window.TimestampedValue(pair, _whole_millis(millis(time) + delay))

        return self._then(pairs, beam.Map(delayed), beam.WindowInto(fn))

    def _combined(self, pairs):
        combiners = beam.combiners
        return self._one_of(
            pairs,
            [beam.CombinePerKey(sum)],
            [beam.CombinePerKey(min)],
            [beam.CombinePerKey(max)],
            [beam.CombinePerKey(_SumOfSquares())],
            [combiners.Count.PerKey()],
            [beam.Keys(), combiners.Count.PerElement()],
            [combiners.Mean.PerKey(), beam.MapTuple(lambda key, mean: (key, round(mean * 64)))],
            [combiners.Top.LargestPerKey(2), beam.FlatMapTuple(lambda k, top: [(k, top[-1])])],
            [beam.Distinct()],
            [beam.GroupByKey(), beam.MapTuple(lambda key, values: (key, sum(values)))],
            [beam.Values(), beam.CombineGlobally(sum).without_defaults(), beam.WithKeys(0)],
            [
                beam.Map(lambda pair: beam.Row(key=int(pair[0]), value=int(pair[1]))),
                beam.GroupBy("key")
                .aggregate_field("value", sum, "total")
                .aggregate_field(lambda row: -row.value, max, "peak"),
                beam.Map(lambda row: (row.key, row.total + row.peak)),
            ],
        )


def _maps_to_itself(fn):
    """Whether a side input in these windows is read in the window of the main input."""
    return isinstance(fn, window.GlobalWindows | window.FixedWindows)
