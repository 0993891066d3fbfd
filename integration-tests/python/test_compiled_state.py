"""Stateful DoFns in compiled stages, whose state comes with each bundle, and the stages' ports."""

import collections
import contextlib
import pickle
import random
import time
import uuid
from pathlib import Path
from typing import Any

import apache_beam as beam
import jobs
import pytest
import servers
from apache_beam.metrics import Metrics
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing import test_stream
from apache_beam.transforms import userstate, window
from apache_beam.transforms.timeutil import TimeDomain
from apache_beam.utils.timestamp import MIN_TIMESTAMP, Timestamp
from apache_beam.utils.windowed_value import PaneInfo, PaneInfoTiming, WindowedValue

STOCK = "--streambox_stages=fnapi"
ANY = beam.coders.FastPrimitivesCoder()


def fn_api_runner():
    return beam.Pipeline(options=PipelineOptions(["--runner=FnApiRunner"]))


def collect(collection, folder):
    """Returns a function that gives the elements, in no order, once the job has run."""
    folder = str(folder / uuid.uuid4().hex)
    Path(folder).mkdir()

    def save(element):
        Path(folder, uuid.uuid4().hex).write_bytes(pickle.dumps(element))

    _ = collection | f"Save {len(collection.pipeline.applied_labels)}" >> beam.Map(save)
    return lambda: [pickle.loads(file.read_bytes()) for file in Path(folder).iterdir()]


def counters(result):
    totals = collections.Counter()
    for counter in result.metrics().query()["counters"]:
        totals[counter.key.metric.name] += counter.attempted
    return totals


def define_interpreter():
    """Returns a DoFn that applies scripts of operations to every kind of state, and logs its reads.

    A key's input is a list of scripts. The first runs at once, and each other from a timer, and so
    in a bundle of its own. The class is local so that it is pickled by value.
    """
    state = beam.DoFn.StateParam
    value_ = state(userstate.ReadModifyWriteStateSpec("value", ANY))
    bag_ = state(userstate.BagStateSpec("bag", ANY))
    set_ = state(userstate.SetStateSpec("set", ANY))
    sum_ = state(userstate.CombiningValueStateSpec("sum", sum))
    list_ = state(userstate.CombiningValueStateSpec("list", beam.combiners.ToListCombineFn()))
    # Java and Python sort these two names differently.
    ordered_ = state(userstate.OrderedListStateSpec("\uff4frdered", ANY))
    scripts_ = state(userstate.ReadModifyWriteStateSpec("\U0001f4dc", ANY))
    odd, even = (userstate.TimerSpec(name, TimeDomain.WATERMARK) for name in ("odd", "even"))
    odd_, even_ = beam.DoFn.TimerParam(odd), beam.DoFn.TimerParam(even)
    key_, at_, in_ = beam.DoFn.KeyParam, beam.DoFn.TimestampParam, beam.DoFn.WindowParam
    tag_ = beam.DoFn.DynamicTimerTagParam

    def read(name, variable):
        found = variable.read()
        if name == "ordered":
            return [(at.micros, item) for at, item in found]
        # The result of a list's CombineFn is kept as it is, to show that later inputs leave it so.
        return list(found) if name == "bag" else found

    def run(key, at, where, tag, variables, scripts, timers):
        script, *rest = scripts.read()
        scripts.write(rest)
        Metrics.counter("test", type(scripts).__module__.partition(".")[0]).inc()
        named = dict(zip(("value", "bag", "set", "sum", "list", "ordered"), variables, strict=True))
        log = []
        for name, method, *arguments in script:
            if method == "read":
                log.append(read(name, named[name]))
            elif method == "read_range":
                log.append([(t.micros, item) for t, item in named[name].read_range(*arguments)])
            else:
                getattr(named[name], method)(*arguments)
        if rest:
            timer = timers[len(script) % 2]
            timer.set(at + 0.5, "cleared")
            timer.set(at + 0.25, f"tag é{len(rest)}")
            timer.set(at + 1, f"tag é{len(rest)}")
            timer.clear("cleared")
        yield (key, str(where), at.micros, tag), log

    def make_callback(name):
        def callback(
            self, key=key_, at=at_, where=in_, tag=tag_, a=value_, b=bag_, c=set_, d=sum_, e=list_,
            f=ordered_, scripts=scripts_, odd=odd_, even=even_,
        ):  # fmt: skip
            return run(key, at, where, tag, (a, b, c, d, e, f), scripts, (odd, even))

        callback.__name__ = name
        return callback

    class Interpret(beam.DoFn):
        def process(
            self, pair, key=key_, at=at_, where=in_, a=value_, b=bag_, c=set_, d=sum_, e=list_,
            f=ordered_, scripts=scripts_, odd=odd_, even=even_,
        ):  # fmt: skip
            scripts.write(pair[1])
            return run(key, at, where, "", (a, b, c, d, e, f), scripts, (odd, even))

        on_odd = userstate.on_timer(odd)(make_callback("on_odd"))
        on_even = userstate.on_timer(even)(make_callback("on_even"))

    return Interpret()


def random_scripts(rng):
    # Beam's ordered list compares the values of equal timestamps, so these never repeat.
    instants = [Timestamp(micros=micros) for micros in rng.sample(range(-100, 100), 200)]

    def item():
        # A variable of over 1 KiB is not sent with its bundle.
        return rng.choice([None, 0, -(2**70), 1.5, "é", b"", ("a", 1), str(rng.random()) * 40])

    def span():
        return [Timestamp(micros=rng.randrange(-110, 110)) for _ in range(2)]

    def operation():
        name = rng.choice(["value", "bag", "set", "sum", "list", "ordered"])
        method = rng.choices(["add", "read", "clear"], [6, 3, 0.5])[0]
        if name == "ordered" and method != "add" and rng.random() < 0.7:
            return name, f"{method}_range", *span()
        if method != "add":
            return name, method
        if name == "value":
            return name, "write", rng.choice([item(), "x" * 2000])
        if name == "ordered":
            return name, "add", (instants.pop(), item())
        return name, "add", rng.randrange(2**66) if name == "sum" else item()

    return [[operation() for _ in range(rng.randrange(25))] for _ in range(rng.randrange(1, 7))]


def interpret(pipeline, seed, folder):
    """Returns what the seed's programs read, and the job's counters."""
    rng = random.Random(seed)
    keys = [*range(3 + 5 * seed), "1", None, b"", ("a", 1)]
    programs = [(key, random_scripts(rng)) for key in keys]
    windows = [window.GlobalWindows(), window.SlidingWindows(200, 100)][seed % 2]
    logs = collect(
        pipeline
        | beam.Create(programs)
        | beam.Map(lambda pair: window.TimestampedValue(pair, len(pair[1]) - 150))
        | beam.WindowInto(windows)
        | beam.ParDo(define_interpreter()),
        folder,
    )
    result = pipeline.run()
    result.wait_until_finish()
    found = logs()
    assert len(found) == sum(len(scripts) for _, scripts in programs) * (1 + seed % 2)
    return dict(found), counters(result)


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.full) for n in (1, 2, 3))])
def test_random_programs_read_what_they_do_on_beams_runner(seed, tmp_path):
    expected, _ = interpret(fn_api_runner(), seed, tmp_path)
    for flags, package in (([], "streambox"), ([STOCK], "apache_beam")):
        found, counts = interpret(jobs.pipeline(*flags), seed, tmp_path)
        assert found == expected
        assert counts[package] == len(expected)


@pytest.mark.full
def test_random_programs_read_the_same_through_a_worker(tmp_path):
    expected, _ = interpret(fn_api_runner(), 1, tmp_path)
    with servers.worker() as worker:
        pipeline = jobs.pipeline(f"--streambox_worker={worker.address}")
        found, counts = interpret(pipeline, 1, tmp_path)
    assert found == expected
    assert counts["streambox"] == len(expected)


def test_only_large_state_that_is_read_takes_requests_of_its_own(tmp_path):
    count_ = beam.DoFn.StateParam(userstate.ReadModifyWriteStateSpec("count", ANY))
    bag_ = beam.DoFn.StateParam(userstate.BagStateSpec("bag", ANY))
    again = userstate.TimerSpec("again", TimeDomain.WATERMARK)
    again_ = beam.DoFn.TimerParam(again)

    class Append(beam.DoFn):
        def start_bundle(self):
            Metrics.counter("test", "bundles").inc()
            self.requests = []

        def watch(self, variable):
            """Notes the kind of each later request. Beam's handler has no hook for that."""
            handler = variable._declaration.channel._handler

            def request(message):
                self.requests.append(message.state_key.WhichOneof("type"))
                return type(handler)._request(handler, message)

            handler._request = request

        def process(self, pair, count=count_, bag=bag_, timer=again_):
            self.watch(count)
            count.write((count.read() or 0) + 1)
            bag.add("x" * 2000)
            timer.set(1)

        @userstate.on_timer(again)
        def on_timer(self, key=beam.DoFn.KeyParam, count=count_, bag=bag_):
            self.watch(count)
            bag.add("y")
            Metrics.counter("test", "records").inc(count.read())
            if key == 7:
                yield [[len(value) for value in bag.read()] for _ in range(5)]

        def finish_bundle(self):
            for kind in self.requests:
                Metrics.counter("test", kind).inc()

    pipeline = jobs.pipeline()
    pairs = pipeline | beam.Create([None]) | beam.FlatMap(lambda _: enumerate([0] * 1000))
    reads = collect((pairs, pairs) | beam.Flatten() | beam.ParDo(Append()), tmp_path)
    result = pipeline.run()
    result.wait_until_finish()
    counts = counters(result)
    assert reads() == [[[2000, 2000, 1]] * 5]
    assert counts["records"] == 2000
    assert counts["bag_user_state"] == 1
    assert counts["runner"] <= 2 * counts["bundles"] < 1000


def test_state_shares_objects_as_it_does_on_beams_runner(tmp_path):
    value_ = beam.DoFn.StateParam(userstate.ReadModifyWriteStateSpec("value", ANY))
    bag_ = beam.DoFn.StateParam(userstate.BagStateSpec("bag", ANY))
    first, second = (userstate.TimerSpec(name, TimeDomain.WATERMARK) for name in "ab")
    first_, second_ = beam.DoFn.TimerParam(first), beam.DoFn.TimerParam(second)

    class Alias(beam.DoFn):
        def start_bundle(self):
            self.kept = []

        def process(self, pair, value=value_, bag=bag_, timer=first_):
            written = ["written"]
            value.write(written)
            bag.add(written)
            written.append("changed")
            self.kept.append((written, bag))
            timer.set(1)

        def finish_bundle(self):
            for written, bag in self.kept:
                written.append("changed at the end")
                bag.add("added at the end")

        @userstate.on_timer(first)
        def on_first(self, bag=bag_, timer=second_):
            before = bag.read()
            bag.clear()
            bag.add("after")
            timer.set(2)
            yield list(before)

        @userstate.on_timer(second)
        def on_second(self, value=value_, bag=bag_):
            yield [value.read(), *bag.read()]

    written = ["written", "changed", "changed at the end"]
    for pipeline in (fn_api_runner(), jobs.pipeline()):
        with pipeline:
            found = collect(pipeline | beam.Create([("k", 0)]) | beam.ParDo(Alias()), tmp_path)
        assert sorted(found()) == [[written, "added at the end"], [written, "after"]]


def test_a_metric_of_a_coder_of_state_is_counted():
    class Counting(beam.coders.Coder):
        def encode(self, value):
            Metrics.counter("test", "encoded").inc()
            return value

    bag_ = beam.DoFn.StateParam(userstate.BagStateSpec("bag", Counting()))

    class Store(beam.DoFn):
        def process(self, pair, bag=bag_):
            bag.add(pair[1])

    with jobs.pipeline() as pipeline:
        _ = pipeline | beam.Create([("k", b"a"), ("k", b"b")]) | beam.ParDo(Store())
    assert counters(pipeline.result)["encoded"] == 2


def test_a_processing_time_timer_follows_a_test_stream(tmp_path):
    spec = userstate.TimerSpec("soon", TimeDomain.REAL_TIME)
    timer_ = beam.DoFn.TimerParam(spec)
    seen_ = beam.DoFn.StateParam(userstate.BagStateSpec("seen", ANY))

    class Wait(beam.DoFn):
        def process(self, pair, seen=seen_, timer=timer_):
            seen.add(pair[1])
            if pair[1] == 1:
                timer.set(time.time() + 1000)

        @userstate.on_timer(spec)
        def on_timer(self, seen=seen_):
            yield list(seen.read())

    stream = test_stream.TestStream()
    for number in (1, 2, 3):
        stream = stream.add_elements([number]).advance_processing_time(600)
    with jobs.pipeline("--streaming") as pipeline:
        numbers = pipeline | stream.advance_watermark_to_infinity()
        found = collect(numbers | beam.WithKeys("k") | beam.ParDo(Wait()), tmp_path)
    assert found() == [[1, 2]]


@pytest.mark.full
def test_custom_windows_side_inputs_tags_and_a_step_that_is_not_compiled(tmp_path):
    class Decade(window.BoundedWindow):
        def __eq__(self, other):
            return self.end == other.end

        def __hash__(self):
            return hash(self.end)

    class Decades(window.NonMergingWindowFn):
        def assign(self, context):
            return [Decade(context.timestamp.micros // 10**7 * 10 + 10)]

        def get_window_coder(self):
            return DecadeCoder()

    class DecadeCoder(beam.coders.Coder):
        def encode(self, value):
            return str(value.end.micros).encode()

        def decode(self, encoded):
            return Decade(Timestamp(micros=int(encoded)))

        def is_deterministic(self):
            return True

    bag_ = beam.DoFn.StateParam(userstate.BagStateSpec("bag", ANY))
    in_ = beam.DoFn.WindowParam
    # A DoFn with a context parameter is not compiled.
    extras = {
        "streambox": None,
        "apache_beam": beam.DoFn.BundleContextParam(contextlib.nullcontext),
    }

    def gather(extra):
        spec = userstate.TimerSpec("end", TimeDomain.WATERMARK)
        timer_ = beam.DoFn.TimerParam(spec)

        class Gather(beam.DoFn):
            def process(self, pair, times, where=in_, bag=bag_, timer=timer_, _=extra):
                bag.add(str(pair[1]) * times)
                timer.set(where.max_timestamp())
                yield beam.pvalue.TaggedOutput("packages", type(bag).__module__.partition(".")[0])

            @userstate.on_timer(spec)
            def report(self, key=beam.DoFn.KeyParam, where=in_, bag=bag_):
                yield key, int(where.end), sum(map(len, bag.read()))

        return Gather()

    found = {}
    with jobs.pipeline() as pipeline:
        # By the order of a set, Beam may check this in place of the main input, and refuse an int.
        untyped = beam.Create([300]).with_output_types(Any)
        times = beam.pvalue.AsSingleton(pipeline | "Times" >> untyped)
        pairs = (
            pipeline
            | beam.Create(range(20))
            | beam.Map(lambda number: window.TimestampedValue((number % 2, number), number))
            | beam.WindowInto(Decades())
        )
        for package, extra in extras.items():
            step = beam.ParDo(gather(extra), times).with_outputs("packages", main="sizes")
            outputs = pairs | package >> step
            found[package] = collect(outputs.sizes, tmp_path), collect(outputs.packages, tmp_path)
    for package, (sizes, packages) in found.items():
        assert sorted(sizes()) == [(0, 10, 1500), (0, 20, 3000), (1, 10, 1500), (1, 20, 3000)]
        assert packages() == [package] * 20


def test_ports_carry_the_metadata_that_beams_coders_do(tmp_path):
    def elements(_):
        early = PaneInfo(False, False, PaneInfoTiming.EARLY, 300, -1)
        late = PaneInfo(False, True, PaneInfoTiming.LATE, 5, 2)
        windows = [window.IntervalWindow(-10, 10)]
        shared = tuple(windows)
        for key, micros in enumerate([MIN_TIMESTAMP.micros, -1500, -1000, -1, 0, 0, 1999]):
            for pane in (early, early, late):
                yield WindowedValue((key % 2, key), Timestamp(micros=micros), shared, pane)
        for end in (20, 30):
            windows.append(window.IntervalWindow(0, end))
            yield WindowedValue([0, "a list is a pair too"], 1, windows, late)

    unused = beam.DoFn.StateParam(userstate.BagStateSpec("unused", ANY))

    class Describe(beam.DoFn):
        def process(self, _, element=beam.DoFn.WindowedValueParam, state=unused):
            yield repr(
                (element.value, element.timestamp_micros, *element.windows, element.pane_info)
            )

    def run(pipeline):
        with pipeline:
            windowed = pipeline | beam.Create([0]) | beam.WindowInto(window.FixedWindows(10))
            found = collect(windowed | beam.FlatMap(elements) | beam.ParDo(Describe()), tmp_path)
        return sorted(found())

    expected = run(jobs.pipeline(STOCK))
    assert len(expected) == 26
    assert run(jobs.pipeline()) == expected


@pytest.mark.full
@pytest.mark.parametrize("where", ["output", "state"])
def test_a_value_that_cannot_be_encoded_names_its_step(where):
    number = beam.DoFn.StateParam(userstate.BagStateSpec("number", beam.coders.VarIntCoder()))

    class Store(beam.DoFn):
        def process(self, pair, state=number):
            state.add("text")

    pair = "k", "text" if where == "output" else 0
    with pytest.raises(Exception, match=f"(?s)integer.*'{where}'"), jobs.pipeline() as pipeline:
        _ = (
            pipeline
            | beam.Create([0])
            | "output" >> beam.Map(lambda _: pair).with_output_types(tuple[str, int])
            | "state" >> beam.ParDo(Store())
        )


@pytest.mark.full
def test_large_state_is_paged_and_ends_its_bundle_early(tmp_path):
    value_ = beam.DoFn.StateParam(userstate.ReadModifyWriteStateSpec("value", ANY))
    bag_ = beam.DoFn.StateParam(userstate.BagStateSpec("bag", ANY))
    ordered_ = beam.DoFn.StateParam(userstate.OrderedListStateSpec("ordered", ANY))
    keys = 400

    class Large(beam.DoFn):
        def start_bundle(self):
            self.read = 0

        def process(self, pair, value=value_, bag=bag_, ordered=ordered_):
            key, action = pair
            if action == "write":
                value.write(bytes(1 << 19))
                bag.clear()
                for number in range(100_000 if key == 0 else 0):
                    bag.add(f"{number:>30}")
                    ordered.add((Timestamp(micros=-number), f"{number:>30}"))
                return
            value.write(value.read() + b"more")
            self.read += 1
            time.sleep(0.002)
            found = ordered.read_range(Timestamp(micros=-60_000), Timestamp(micros=-9))
            yield len(value.read()), [*map(int, bag.read())], [int(text) for _, text in found]

        def finish_bundle(self):
            Metrics.distribution("test", "read").update(self.read)

    stream = test_stream.TestStream()
    for action in ("write", "read"):
        stream = stream.add_elements([(key, action) for key in range(keys)])
        stream = stream.advance_processing_time(1)
    pipeline = jobs.pipeline("--streaming", "--parallelism=1")
    found = collect(pipeline | stream | beam.ParDo(Large()), tmp_path)
    result = pipeline.run()
    result.wait_until_finish()
    size = (1 << 19) + 4
    large = size, list(range(100_000)), list(range(60_000, 9, -1))
    assert sorted(found()) == [(size, [], [])] * (keys - 1) + [large]
    (read,) = result.metrics().query()["distributions"]
    # A bundle is stopped within 0.1 s of reading 64 values, and each takes at least 2 ms.
    assert read.attempted.max < keys / 2


@pytest.mark.full
@pytest.mark.parametrize("flags", [([], [STOCK]), ([STOCK], [])], ids=["on, off", "off, on"])
def test_a_checkpoint_within_a_bundle_restores_with_the_other_kind_of_stage(flags, tmp_path):
    folder = str(tmp_path)
    state = beam.DoFn.StateParam
    count_ = state(userstate.ReadModifyWriteStateSpec("count", beam.coders.VarIntCoder()))
    bag_ = state(userstate.BagStateSpec("bag", beam.coders.StrUtf8Coder()))
    set_ = state(userstate.SetStateSpec("set", ANY))
    sum_ = state(userstate.CombiningValueStateSpec("sum", sum))
    ordered_ = state(userstate.OrderedListStateSpec("ordered", ANY))
    spec = userstate.TimerSpec("end", TimeDomain.WATERMARK)
    timer_ = beam.DoFn.TimerParam(spec)

    class Keep(beam.DoFn):
        def process(self, pair, a=count_, b=bag_, c=set_, d=sum_, e=ordered_, timer=timer_):
            if Path(folder, "slow").exists():
                Path(folder, "begun").touch()
                time.sleep(0.02)
            Metrics.counter("test", "records").inc()
            number = pair[1]
            if a.read() is None:
                timer.set(1, "only the first record sets this")
            a.write((a.read() or 0) + 1)
            b.add(str(number))
            c.add(number % 7)
            d.add(number)
            e.add((Timestamp(micros=-number), number))

        @userstate.on_timer(spec)
        def report(self, a=count_, b=bag_, c=set_, d=sum_, e=ordered_):
            numbers = sorted(map(int, b.read()))
            yield numbers, a.read(), c.read(), d.read(), [number for _, number in e.read()]

    def start(more_flags):
        pipeline = jobs.pipeline(
            f"--streambox_checkpoint_dir={tmp_path / 'checkpoints'}",
            "--checkpointing_interval=100",
            *more_flags,
        )
        numbers = pipeline | beam.Impulse() | beam.FlatMap(lambda _: range(3_000))
        pairs = numbers | beam.Map(lambda number: (number % 3, number))
        kept = pairs | beam.ParDo(Keep())
        _ = kept | beam.Map(lambda r: Path(folder, f"out{r[0][0]}").write_bytes(pickle.dumps(r)))
        return pipeline.run()

    def newest_checkpoint():
        manifests = tmp_path.glob("checkpoints/manifest-*")
        return max((int(file.name.partition("-")[2]) for file in manifests), default=0)

    (tmp_path / "slow").touch()
    first = start(flags[0])
    jobs.until((tmp_path / "begun").exists)
    before = newest_checkpoint()
    jobs.until(lambda: newest_checkpoint() >= before + 2)
    first.cancel()
    jobs.until(lambda: first.state == "CANCELLED")
    (tmp_path / "slow").unlink()
    second = start(flags[1])
    second.wait_until_finish()

    for key in range(3):
        numbers = list(range(key, 3_000, 3))
        expected = numbers, 1_000, set(range(7)), sum(numbers), numbers[::-1]
        assert pickle.loads((tmp_path / f"out{key}").read_bytes()) == expected
    assert 0 < counters(second)["records"] < 3_000
