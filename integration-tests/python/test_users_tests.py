"""Tests as users write them. Each passes on Beam's own runner, and must pass here unchanged."""

import io
import logging
import os
import pdb
import sqlite3
import subprocess
import sys
import threading
import warnings
from unittest import mock

import apache_beam as beam
import pytest
from apache_beam.metrics import Metrics
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing.util import BeamAssertException, assert_that, equal_to

LOG = logging.getLogger("users.module")
SEEN = []

_FLAGS = {
    "beam": ["--runner=FnApiRunner"],
    "in_process": ["--runner=streambox.StreamBoxRunner", "--streambox_in_process"],
    "default": ["--runner=streambox.StreamBoxRunner"],
}


def _modes(*names, always=()):
    cases = [pytest.param(name, marks=() if name in always else pytest.mark.full) for name in names]
    return pytest.mark.parametrize("p", cases, indirect=True)


everywhere = _modes("beam", "in_process", "default")
always_by_default = _modes("beam", "in_process", "default", always=["default"])
in_one_process = _modes("beam", "in_process")
always_in_one_process = _modes("beam", "in_process", always=["in_process"])


@pytest.fixture
def p(request):
    return beam.Pipeline(options=PipelineOptions(_FLAGS[request.param]))


class BadRecord(Exception):
    pass


class HttpError(Exception):
    def __init__(self, status, *, url):
        super().__init__(f"{status} from {url}")
        self.status = status


def exchange_rate(currency):
    raise ConnectionError("There is no network in tests")


def convert(amount):
    return amount * exchange_rate("EUR")


def remember(value):
    SEEN.append(value)


def reject(record):
    raise BadRecord(f"cannot parse {record}")


@always_by_default
def test_raises_a_built_in_exception(p):
    with pytest.raises(KeyError, match=r"missing \[while running 'Look up'\]"), p:
        _ = p | beam.Create([{}]) | beam.Map(dict) | "Look up" >> beam.Map(lambda d: d["missing"])


@everywhere
def test_raises_the_modules_exception(p):
    with pytest.raises(BadRecord, match=r"^cannot parse x \[while running 'Parse'\]$"), p:
        _ = p | beam.Create(["x"]) | "Parse" >> beam.Map(reject)


@everywhere
def test_raises_the_tests_own_exception(p):
    class Local(ValueError):
        pass

    def fail(_):
        raise Local("no")

    with pytest.raises(Local), p:
        _ = p | beam.Create([1]) | beam.Map(fail)


@everywhere
def test_raises_a_runtime_error_for_an_odd_constructor(p):
    def fetch(url):
        raise HttpError(404, url=url)

    with pytest.raises(RuntimeError, match=r"HttpError: 404 from a \[while running 'Fetch'\]"), p:
        _ = p | beam.Create(["a"]) | "Fetch" >> beam.Map(fetch)


@everywhere
def test_a_wrong_result_fails(p):
    with pytest.raises(BeamAssertException, match="missing elements"), p:
        assert_that(p | beam.Create([1]), equal_to([1, 2]))


@everywhere
def test_an_output_of_the_wrong_type_fails(p):
    with pytest.raises(TypeError, match="integer"), p:
        numbers = (
            p | beam.Create(["a"]) | beam.Map(lambda x: (1, x)).with_output_types(tuple[int, int])
        )
        _ = numbers | beam.GroupByKey()


@always_by_default
def test_caplog_and_capsys(p, caplog, capsys):
    def report(value):
        LOG.debug("hidden")
        LOG.info("saw %d", value, extra={"tenant": "acme"})
        print("printed", value)
        print("complained", file=sys.stderr)

    with caplog.at_level(logging.INFO, logger="users"), p:
        _ = p | beam.Create([7]) | beam.Map(report)

    (record,) = [record for record in caplog.records if record.name == "users.module"]
    assert (record.getMessage(), record.levelname, record.funcName) == ("saw 7", "INFO", "report")
    assert (record.args, record.tenant) == ((7,), "acme")
    output = capsys.readouterr()
    assert output.out == "printed 7\n"
    assert "complained\n" in output.err


@everywhere
def test_caplog_has_a_logged_exception(p, caplog):
    def tolerate(record):
        try:
            reject(record)
        except BadRecord:
            LOG.exception("skipped")

    with p:
        _ = p | beam.Create(["x"]) | beam.Map(tolerate)

    assert [r.exc_info[0] for r in caplog.records if r.name == "users.module"] == [BadRecord]
    assert 'raise BadRecord(f"cannot parse {record}")' in caplog.text


@everywhere
def test_capfd(p, capfd):
    with p:
        _ = p | beam.Create(["child"]) | beam.Map(lambda word: subprocess.call(["echo", word]))

    assert capfd.readouterr().out == "child\n"


@everywhere
def test_monkeypatched_variables_and_folder(p, monkeypatch, tmp_path):
    monkeypatch.setenv("GREETING", "hello")
    monkeypatch.chdir(tmp_path)
    with p:
        greetings = p | beam.Create(["GREETING"]) | beam.Map(lambda name: os.environ[name])
        _ = greetings | beam.io.WriteToText("out", shard_name_template="")

    assert (tmp_path / "out").read_text() == "hello\n"


@everywhere
def test_metrics(p):
    _ = p | beam.Create([1, 2]) | beam.Map(lambda n: Metrics.counter("test", "total").inc(n))
    result = p.run()
    result.wait_until_finish()

    assert [counter.result for counter in result.metrics().query()["counters"]] == [3]


@everywhere
def test_a_connection_from_setup_is_used_and_torn_down(p, tmp_path):
    class Query(beam.DoFn):
        def setup(self):
            self.database = sqlite3.connect(":memory:")

        def process(self, number):
            yield self.database.execute("SELECT ? + 1", [number]).fetchone()[0]

        def teardown(self):
            (tmp_path / "closed").touch()

    with p:
        assert_that(p | beam.Create([1]) | beam.ParDo(Query()), equal_to([2]))

    assert (tmp_path / "closed").exists()


@always_in_one_process
def test_mock_patch(p):
    with mock.patch(f"{__name__}.exchange_rate", return_value=2) as rate:
        assert_that(p | beam.Create([1, 2]) | beam.Map(convert), equal_to([2, 4]))
        p.run()

    assert rate.call_args_list == [mock.call("EUR")] * 2


@in_one_process
def test_a_global_collects_results(p):
    SEEN.clear()
    with p:
        _ = p | beam.Create(list("aba")) | beam.combiners.Count.PerElement() | beam.Map(remember)

    assert sorted(SEEN) == [("a", 2), ("b", 1)]


@in_one_process
def test_run_raises_without_a_wait(p):
    _ = p | beam.Create(["x"]) | beam.Map(reject)
    with pytest.raises(BadRecord) as raised:
        p.run()

    assert raised.traceback[-1].locals == {"record": "x"}


@in_one_process
def test_warns(p):
    with pytest.warns(UserWarning, match="old format"), p:
        _ = (
            p
            | beam.Create(["old format"])
            | beam.Map(lambda text: warnings.warn(text, stacklevel=1))
        )


@in_one_process
def test_breakpoint(p, monkeypatch):
    def inspect(number):
        breakpoint()
        return number

    screen = io.StringIO()
    debugger = pdb.Pdb(stdin=io.StringIO("p number * 2\ncontinue\n"), stdout=screen, nosigint=True)
    monkeypatch.setattr(sys, "breakpointhook", lambda: debugger.set_trace(sys._getframe(1)))
    with p:
        _ = p | beam.Create([21]) | beam.Map(inspect)

    assert "(Pdb) 42\n" in screen.getvalue()


@in_one_process
def test_a_tracer_sees_the_code_as_coverage_would(p):
    called = set()

    def trace(frame, event, argument):
        called.add(frame.f_code.co_name)

    earlier = sys.gettrace(), threading.gettrace()
    sys.settrace(trace)
    threading.settrace(trace)
    try:
        with p:
            _ = p | beam.Create([1]) | beam.Map(remember)
    finally:
        sys.settrace(earlier[0])
        threading.settrace(earlier[1])

    assert "remember" in called
