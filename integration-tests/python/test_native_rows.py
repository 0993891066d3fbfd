"""Python's and YAML's transforms of rows from Java run in the engine, with Python's results."""

import json
import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple, Optional

import apache_beam as beam
import jobs
import numpy as np
import pytest
import restores
import servers
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms import trigger
from apache_beam.transforms.combiners import CountCombineFn, MeanCombineFn
from apache_beam.transforms.sql import SqlTransform
from apache_beam.utils.timestamp import Timestamp
from apache_beam.yaml.yaml_transform import YamlTransform

import streambox

pytestmark = pytest.mark.full


class Record(NamedTuple):
    short: np.int16
    small: np.int32
    large: int
    single: np.float32
    real: float
    quarters: float
    text: str
    flag: bool
    # Beam's schemas know only this spelling in every release of Python.
    maybe_small: Optional[np.int32]  # noqa: UP045
    maybe_real: Optional[float]  # noqa: UP045
    maybe_text: Optional[str]  # noqa: UP045


beam.coders.registry.register_coder(Record, beam.coders.RowCoder)

VALUES = {
    "short": [0, 1, -7, 2**15 - 1, -(2**15)],
    "small": [0, 1, -1, 3, -10, 2**31 - 1, -(2**31)],
    "large": [0, -1, 7, 2**53 + 1, -(2**53) - 1, 2**63 - 1, 2**63 - 2, -(2**63)],
    "single": [0.0, 0.5, -3.0, float(np.float32(0.1)), math.inf],
    "real": [0.0, -0.0, 1.0, 0.1, -2.5, 2.0**53, 2.0**63, 1e308, math.inf, math.nan],
    # A sum of these is the same in any order.
    "quarters": [-0.0, 0.25, 1.5, -7.75],
    # The last two are in the opposite order in UTF-16.
    "text": ["", "a", "ab", "é", "\uffff", "\U0001f600"],
    "flag": [False, True],
    "maybe_small": [None, None, 0, 3, -4],
    "maybe_real": [None, 0.0, 1.0, math.nan],
    "maybe_text": [None, "", "a"],
}
_random = random.Random(0)
RECORDS = [Record(*(_random.choice(VALUES[name]) for name in Record._fields)) for _ in range(80)]


def yaml(kind, **config):
    return lambda: YamlTransform(json.dumps({"type": kind, "config": config}))


def keep(condition, **config):
    return yaml("Filter", language="python", keep=condition, **config)


def compute(value):
    return yaml("MapToFields", language="python", fields={"value": value, "text": "text"})


def combine(function, value, keys=("flag",)):
    results = {"result": {"fn": function, "value": value}}
    return yaml("Combine", language="python", group_by=list(keys), combine=results)


class Case(NamedTuple):
    """Transforms that are applied in turn. Python would fail if `raises` ones had any input."""

    steps: list
    raises: bool = False


def write_down(row, folder, case, timestamp=beam.DoFn.TimestampParam, window=beam.DoFn.WindowParam):
    # A row that has been decoded is of a class that Beam names after its schema.
    kind = re.sub("BeamSchema.*", "Record", type(row).__name__)
    # The FnApiRunner ends the global window a millisecond before Beam's other runners do.
    millis = min(timestamp.micros, beam.window.GlobalWindow().max_timestamp().micros) // 1000
    with Path(folder, case).open("a") as file:
        file.write(f"{kind} {row._asdict()!a} {millis} {window}\n")


def stamp(record):
    return beam.window.TimestampedValue(record, 100 + record.small % 20)


def run(pipeline, cases, folder, query):
    folder.mkdir()
    with pipeline:
        records = pipeline | beam.Create(RECORDS) | beam.Map(stamp).with_output_types(Record)
        rows = records | "All" >> query
        no_rows = rows | "None" >> keep("small != small")()
        for name, case in cases.items():
            result = no_rows if case.raises else rows
            for number, step in enumerate(case.steps):
                result = result | f"{name}.{number}" >> step()
            outputs = result if isinstance(result, dict) else {"": result}
            for tag, output in outputs.items():
                if tag == "errors":
                    output = output | f"{name} messages" >> beam.Select("msg")
                _ = output | f"{name} {tag}" >> beam.Map(write_down, str(folder), name)
    return {file.name: Counter(file.read_text().splitlines()) for file in folder.iterdir()}


@pytest.fixture
def compare(sql_jars, tmp_path, caplog):
    """Runs cases after SQL and on the FnApiRunner, and returns where each step of each case ran.

    That is "native", or the reason why not, or "Python" where EXPLAIN gives none.
    """
    service = streambox.expansion_service(sql_jars)
    query = SqlTransform("SELECT * FROM PCOLLECTION", expansion_service=service)
    in_python = beam.Map(lambda row: row).with_output_types(Record)

    def compare(cases, *flags):
        flags = "--streambox_explain", "--experiments=streambox_unfolded_plan", *flags
        actual = run(jobs.pipeline(*flags), cases, tmp_path / "actual", query)
        expected = run(beam.Pipeline("FnApiRunner"), cases, tmp_path / "expected", in_python)
        for name in cases:
            assert actual.get(name) == expected.get(name), name
        places = defaultdict(lambda: "Python")
        for where, step, detail in re.findall(r"^ +(\w+) +(\w+\.\d)\b(.*)", caplog.text, re.M):
            if "not native, since " in detail:
                places[step] = detail.partition("not native, since ")[2]
            elif where == "native" and "groups accumulators" not in detail:
                places[step] = "native"
        return {
            name: [places[f"{name}.{number}"] for number in range(len(case.steps))]
            for name, case in cases.items()
        }

    return compare


MAY_BE_NONE = "an operand may be None, for which Python raises an error"


def test_each_transform_runs_where_it_should(compare):
    def group(*keys):
        return lambda: (
            beam.GroupBy(*keys)
            .aggregate_field("large", sum, "total")
            .aggregate_field("large", MeanCombineFn(), "mean")
            .aggregate_field("quarters", sum, "quarters")
            .aggregate_field("short", min, "least")
            .aggregate_field("flag", max, "greatest")
            .aggregate_field("maybe_text", CountCombineFn(), "rows")
            .aggregate_field("maybe_real", any, "some")
        )

    def windows(window_fn, **options):
        return lambda: beam.WindowInto(window_fn, **options)

    appending = yaml(
        "MapToFields",
        language="python",
        append=True,
        drop=["real"],
        fields={"product": "large * quarters", "digit": "large % 10"},
    )
    renaming = yaml("MapToFields", append=True, fields={"key1": "text", "key0": "flag"})
    never_twice = windows(
        beam.window.FixedWindows(10),
        trigger=trigger.Repeatedly(trigger.AfterCount(1000)),
        accumulation_mode=trigger.AccumulationMode.DISCARDING,
    )
    native = "native"
    expected = {
        "generic": (
            [yaml("Filter", keep="large > 5"), yaml("MapToFields", fields={"a": "text", "b": 1})],
            [native, native],
        ),
        "chain": (
            [appending, keep("digit in (1, 7)"), combine("max", "product", ["digit", "text"])],
            [native, native, native],
        ),
        "objects": ([lambda: beam.Select("text", a="single"), keep("a")], [native, native]),
        "groups": ([group("maybe_text", "flag")], [native]),
        "names": (
            [renaming, combine("max", "large", ["key1", "key0"]), keep("key1")],
            [native, native, "Python"],
        ),
        "one_group": ([group()], [native]),
        "sliding": (
            [appending, windows(beam.window.SlidingWindows(10, 5)), group("digit")],
            [native, native, native],
        ),
        "guarded": (
            [keep("maybe_small is not None"), combine("mean", "maybe_small // 2")],
            [native, native],
        ),
        "overflow": (
            [compute("large + 1"), keep("value > 0")],
            ["an int may exceed 64 bits", "Python"],
        ),
        "then_python": (
            [appending, keep("len(text)")],
            [native, "the engine cannot compute len(text)"],
        ),
        "rounding": (
            [keep("large == real")],
            ["Python compares a large int with a float without rounding it"],
        ),
        "operands": ([compute("small or text")], ["the type of a value depends on the row"]),
        "texts": (
            [combine("max", "text")],
            ["the engine's least and greatest str are by UTF-16 code units"],
        ),
        "errors": (
            [keep("maybe_small > 0", error_handling={"output": "errors"})],
            ["it has an output for errors"],
        ),
        "function": ([lambda: beam.Select(a=lambda row: row.text)], ["it calls a Python function"]),
        "from_python": ([lambda: beam.Map(lambda row: row), keep("flag")], ["Python", "Python"]),
    }
    cases = {name: Case(steps) for name, (steps, _) in expected.items()}
    places = {name: where for name, (_, where) in expected.items()}
    for name, steps, where in [
        ("none", [keep("maybe_small > 0")], [MAY_BE_NONE]),
        (
            "panes",
            [never_twice, group("flag")],
            [native, "its windows may have several panes, or empty ones"],
        ),
    ]:
        cases[name], places[name] = Case(steps, raises=True), where
    assert compare(cases) == places


def test_through_a_worker(compare):
    cases = {
        "native": Case([keep("flag or small > 0"), combine("mean", "large", ["text"])]),
        "python": Case([combine("max", "text")]),
    }
    with servers.worker() as worker:
        places = compare(cases, f"--streambox_worker={worker.address}")
    assert places["native"] == ["native", "native"]


def random_expression(rng, kind, depth):
    """Returns an expression that is usually of the kind "number", "text" or "condition"."""
    if rng.random() < 0.04:
        kind = rng.choice(["number", "text", "condition"])
    if depth == 0 or rng.random() < 0.15:
        atoms = {
            "number": "short short small small large single real real quarters flag maybe_small "
            "maybe_real 0 1 3 -3 7 0.5 -0.0 1e300 9007199254740992.0 9007199254740993",
            "text": 'text text maybe_text "" "a" "\\uffff"',
            "condition": "flag maybe_small maybe_real maybe_text real text True None",
        }
        return rng.choice(atoms[kind].split())
    forms = {
        "number": ["N + N", "N - N", "N * N", "N / N", "N / 3", "N / -0.3", "-N", "N // 7", "N % 7",
                   "N % -3", "N // N", "N or N", "N and N", "N if C else N", "maybe_small or N",
                   "N / (small % 5 + 1)", "-maybe_real if maybe_real is not None else None"],
        "text": ["T + T", "T or T", "T and T", "T if C else T", "T if C else None"],
        "condition": ["N < N", "N <= N", "N == N", "N != N", "N >= N > N", "T < T", "T >= T",
                      "T == T", "T != N", "C and C", "C or C or C", "not C", "N is None",
                      "N in (0, -1, 0.5, None)", 'T not in ["a", ""]', "C == C",
                      "maybe_small is not None and maybe_small > N",
                      "maybe_text is None or maybe_text < T"],
    }  # fmt: skip
    kinds = {"N": "number", "T": "text", "C": "condition"}
    form = rng.choice(forms[kind])
    expression = re.sub(
        r"\b[NTC]\b", lambda part: random_expression(rng, kinds[part[0]], depth - 1), form
    )
    return f"({expression})"


def random_case(rng):
    """Returns a case and its text, or None if Python's own result would depend on the order."""
    aggregates = ["sum", "mean", "min", "max", "any", "all", "count"]
    function = rng.choice(["keep", "compute"] * 5 + aggregates)
    kind = "number"
    if function not in ("sum", "mean", "min", "max"):
        kind = "condition" if function == "keep" else rng.choice(["number", "text", "condition"])
    expression = random_expression(rng, kind, rng.randint(1, 3))
    reduce = {"sum": sum, "mean": sum, "min": min, "max": max}.get(function)
    try:
        values = [eval(expression, record._asdict()) for record in RECORDS]
        raises = reduce is not None and reduce(values) is None
    except (ArithmeticError, TypeError, ValueError):
        values, raises = [], True
    if reduce and not raises:
        is_exact = all(isinstance(value, int) for value in values)
        if reduce is not sum:
            # Values that are equal must look the same, unlike 0.0 and -0.0, or 1 and True.
            looks = {repr(value) for value in values}
            is_exact = len(looks) == len(set(values)) and "nan" not in looks
        if not is_exact:
            return None
    if function in ("keep", "compute"):
        step = (keep if function == "keep" else compute)(expression)
    else:
        step = combine(function, expression, rng.sample(["flag", "short", "maybe_text"], 2))
    return Case([step], raises), f"{function} {expression}"


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("seed", range(2))
def test_random_expressions_and_combines(compare, seed):
    rng = random.Random(seed)
    cases = {}
    while len(cases) < 100:
        if found := random_case(rng):
            name = f"case{len(cases)}"
            cases[name] = found[0]
            print(name, found[1])

    places = compare(cases)

    native = {name for name, where in places.items() if where == ["native"]}
    assert len(native) > len(cases) / 3
    assert [name for name in native if cases[name].raises] == []
    assert ["Python"] not in places.values()


FNAPI = ["--streambox_stages=fnapi"]


class Place(NamedTuple):
    town: str
    number: Optional[int]  # noqa: UP045


class Delivery(NamedTuple):
    size: int
    label: bytes
    place: Optional[Place]  # noqa: UP045
    stops: Sequence[str]
    price: Decimal


beam.coders.registry.register_coder(Delivery, beam.coders.RowCoder)


def test_fields_of_other_types_are_copied(sql_jars, caplog):
    deliveries = [
        Delivery(0, b"", Place("", 0), [], Decimal(0)),
        Delivery(1, b"\xff", Place("a", None), ["b", ""], Decimal("1.50")),
        Delivery(2, b"", None, [], Decimal(-7)),
    ]
    query = "SELECT *, TIMESTAMP '1970-01-01 00:00:02' AS sent FROM PCOLLECTION"
    service = streambox.expansion_service(sql_jars)
    with jobs.pipeline("--streambox_explain", "--experiments=streambox_unfolded_plan") as p:
        copies = (
            p
            | beam.Create(deliveries).with_output_types(Delivery)
            | SqlTransform(query, expansion_service=service)
            | keep("size > 0")()
            | "Copy" >> beam.Select(*Delivery._fields[1:], "sent")
        )
        expected = [(*each[1:], Timestamp(2)) for each in deliveries[1:]]
        assert_that(copies | beam.Map(tuple), equal_to(expected))
    assert "Copy/ToObjects" in caplog.text


def totals_after_sql(service, folder, flags):
    """Returns a pipeline that sums in windows, some of whose rows are read by Python as well."""
    rows = (
        restores.numbers(200, folder, "--streambox_explain", *flags)
        | beam.Map(lambda number: beam.window.TimestampedValue(number, number % 2))
        | beam.Map(lambda number: beam.Row(key=int(number % 2), value=int(number)))
        | SqlTransform("SELECT * FROM PCOLLECTION", expansion_service=service)
        | "Keep" >> keep("value >= 2")()
    )
    for name, windows in [
        ("fixed", beam.window.FixedWindows(10)),
        ("sessions", beam.window.Sessions(10)),
        ("shared", beam.window.FixedWindows(10)),
    ]:
        windowed = rows | f"Window {name}" >> beam.WindowInto(windows)
        totals = windowed | name >> beam.GroupBy("key").aggregate_field("value", sum, "total")
        _ = totals | f"Write {name}" >> beam.Map(write_down, str(folder), name)
    _ = windowed | "Python" >> beam.Map(str)
    return rows.pipeline


@pytest.mark.parametrize(("first", "second"), [([], []), (FNAPI, []), ([], FNAPI)])
def test_an_aggregate_is_restored_where_it_was(first, second, sql_jars, tmp_path, caplog):
    service = streambox.expansion_service(sql_jars)
    restores.interrupt(totals_after_sql(service, tmp_path, first), tmp_path)
    caplog.clear()
    unfolded = "--experiments=streambox_unfolded_plan"
    restores.resume(totals_after_sql(service, tmp_path, [unfolded, *second]), tmp_path)

    for name in "fixed", "sessions", "shared":
        totals = re.findall(r"'total': (\d+)", (tmp_path / name).read_text())
        assert sorted(totals) == ["9900", "9999"]
        assert (f"{name}/ToObjects" in caplog.text) == (first != FNAPI)
