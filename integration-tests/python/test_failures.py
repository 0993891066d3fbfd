"""What a program is told when its job fails."""

import ctypes
import os
import signal
import traceback

import apache_beam as beam
import jobs
import pytest
from apache_beam.io.restriction_trackers import OffsetRange, OffsetRestrictionTracker
from apache_beam.transforms import userstate
from test_runner import run_program


class Refusal(Exception):
    pass


def refuse(*_):
    raise Refusal("no")


def refusing(base, method):
    """Returns an instance of the class, with `refuse` in place of one method."""
    return type("Refusing", (base,), {method: lambda *_: refuse()})()


class Identity(beam.DoFn):
    def process(self, element):
        yield element


class Longest(beam.CombineFn):
    def create_accumulator(self):
        return ""

    def add_input(self, longest, word):
        return max(longest, word, key=len)

    def merge_accumulators(self, accumulators):
        return max(accumulators, key=len)

    def extract_output(self, longest):
        return longest


class OneOffset(beam.RestrictionProvider):
    def initial_restriction(self, _):
        return OffsetRange(0, 1)

    def create_tracker(self, restriction):
        return OffsetRestrictionTracker(restriction)

    def restriction_size(self, _, restriction):
        return restriction.size()


class Splittable(beam.DoFn):
    def process(self, _, tracker=beam.DoFn.RestrictionParam(OneOffset())):  # noqa: B008
        yield refuse()


class Timed(beam.DoFn):
    END = userstate.TimerSpec("end", userstate.TimeDomain.WATERMARK)

    def process(self, _, timer=beam.DoFn.TimerParam(END)):  # noqa: B008
        timer.set(0)

    @userstate.on_timer(END)
    def expire(self):
        refuse()


class Unencodable:
    def __reduce__(self):
        refuse()


class CannotBeUnpickled(Identity):
    def __init__(self, program):
        self.program = program

    def __setstate__(self, state):
        vars(self).update(state)
        if self.program != os.getpid():
            refuse()


_FAULTY = {
    "map": lambda: beam.Map(refuse),
    **{
        method: lambda method=method: beam.ParDo(refusing(Identity, method))
        for method in ("setup", "start_bundle", "finish_bundle")
    },
    **{
        method: lambda method=method: beam.CombinePerKey(refusing(Longest, method))
        for method in ("add_input", "merge_accumulators", "extract_output")
    },
    "combiner's setup": lambda: beam.CombinePerKey(refusing(Longest, "setup")),
    "splittable": lambda: beam.ParDo(Splittable()),
    "timer": lambda: beam.ParDo(Timed()),
    "coder": lambda: beam.Map(lambda _: ("key", Unencodable())),
    "unpickling": lambda: beam.ParDo(CannotBeUnpickled(os.getpid())),
}


@pytest.mark.full
@pytest.mark.parametrize("stages", ["auto", "fnapi"])
@pytest.mark.parametrize("fault", _FAULTY)
def test_a_failure_has_its_class_its_step_and_only_the_users_frames(fault, stages, caplog):
    with pytest.raises(Refusal) as raised, jobs.pipeline(f"--streambox_stages={stages}") as p:
        pairs = p | beam.Create([("key", "a"), ("key", "b")]) | "Before" >> beam.ParDo(Identity())
        faulty = pairs | "Faulty" >> _FAULTY[fault]()
        if fault != "coder":
            faulty |= "After" >> beam.ParDo(Identity())
        _ = faulty | beam.GroupByKey() | beam.Map(str)

    assert raised.match(r"^no \[while running 'Faulty[^']*'\]$")
    assert raised.value.__context__ is None
    frames = traceback.extract_tb(raised.tb)
    names = [frame.name for frame in frames]
    assert names[-1] == "refuse"
    assert {frame.filename for frame in frames[names.index("wait_until_finish") + 1 :]} == {
        __file__
    }
    assert [record.getMessage() for record in caplog.records if record.levelname == "ERROR"] == []


@pytest.mark.full
def test_a_program_prints_one_traceback_and_catches_its_own_class(tmp_path):
    run = run_program(
        tmp_path,
        """
        class Mine(Exception):
            pass

        def check(_):
            raise Mine("no") from KeyError("cause")

        try:
            with p:
                p | beam.Impulse() | beam.Map(check)
        except Mine as error:
            print("caught", repr(error.__cause__))

        with beam.Pipeline(argv=["--runner=streambox.StreamBoxRunner"]) as p:
            p | beam.Create([{}]) | beam.Map(dict) | "Price" >> beam.Map(lambda row: row["price"])
        """,
    )

    assert (run.returncode, run.stdout) == (1, "caught KeyError('cause')\n")
    assert run.stderr.count("Traceback") == 1, run.stderr
    assert run.stderr.count("KeyError") == 1, run.stderr
    assert run.stderr.endswith("""KeyError: "price [while running 'Price']"\n""")


@pytest.mark.full
def test_each_attempt_of_a_job_that_restarts_prints_one_traceback(tmp_path):
    run = run_program(
        tmp_path,
        """
        flags = ["--number_of_execution_retries=1", "--execution_retry_delay=1"]
        with beam.Pipeline(argv=["--runner=streambox.StreamBoxRunner", *flags]) as p:
            p | beam.Impulse() | beam.Map(len) | "Divide" >> beam.Map(lambda zero: 1 / zero)
        """,
    )

    assert "Step 'Divide' failed: Traceback" in run.stderr
    assert run.stderr.count("Traceback") == 2, run.stderr
    assert run.stderr.endswith("ZeroDivisionError: division by zero [while running 'Divide']\n")


@pytest.mark.full
def test_the_job_server_names_the_step_to_any_client():
    with pytest.raises(RuntimeError, match="Step 'Faulty' failed"):  # noqa: SIM117
        with jobs.pipeline("--environment_type=LOOPBACK") as p:
            _ = p | beam.Impulse() | beam.Map(str) | "Faulty" >> beam.Map(refuse) | beam.Map(repr)


@pytest.mark.full
def test_a_failure_that_nothing_waits_for_is_logged(caplog):
    p = jobs.pipeline()
    _ = p | beam.Impulse() | "Faulty" >> beam.Map(refuse)
    result = p.run()
    jobs.until(lambda: result.state == "FAILED")

    assert "The job has failed. Refusal: no [while running 'Faulty']" in caplog.messages


@pytest.mark.full
def test_a_failure_in_teardown_is_logged_once(caplog):
    with jobs.pipeline() as p:
        _ = p | beam.Impulse() | "Faulty" >> beam.ParDo(refusing(Identity, "teardown"))

    errors = [str(record.exc_info[1]) for record in caplog.records if record.levelname == "ERROR"]
    assert errors == ["no [while running 'Faulty']"]


@pytest.mark.parametrize(
    ("end", "message"),
    [
        (lambda _: os.kill(os.getpid(), signal.SIGKILL), "killed by SIGKILL, .* out-of-memory"),
        pytest.param(lambda _: ctypes.string_at(0), "killed by SIGSEGV", marks=pytest.mark.full),
        pytest.param(lambda _: os._exit(3), "exited with status 3", marks=pytest.mark.full),
        pytest.param(lambda _: breakpoint(), "--streambox_in_process", marks=pytest.mark.full),
    ],
    ids=["kill", "crash", "exit", "breakpoint"],
)
def test_a_job_says_what_stopped_its_harness(end, message):
    with pytest.raises(RuntimeError, match=message) as raised, jobs.pipeline() as p:
        _ = p | beam.Impulse() | "Guilty" >> beam.Map(end)
    assert "'Guilty'" in str(raised.value)


@pytest.mark.full
def test_a_crash_lists_the_stages_steps_and_shows_where_it_was(capfd):
    def crash(_):
        ctypes.string_at(0)

    message = "The stage that runs 'Innocent', 'Guilty' failed"
    with pytest.raises(RuntimeError, match=message), jobs.pipeline() as p:
        _ = p | beam.Impulse() | "Innocent" >> beam.Map(len) | "Guilty" >> beam.Map(crash)
    assert " in crash\n" in capfd.readouterr().err
