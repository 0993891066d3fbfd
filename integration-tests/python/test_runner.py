"""The Python package, with the job server that it starts."""

import collections
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import apache_beam as beam
import jobs
import pytest
from apache_beam.testing.test_stream import TestStream as Script
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms import trigger
from apache_beam.utils.timestamp import Timestamp


def run_program(folder, text, **variables):
    """Runs the text as a program, with a pipeline ``p`` and these environment variables."""
    program = folder / "program.py"
    preamble = "import apache_beam as beam\n"
    preamble += "p = beam.Pipeline(argv=['--runner=streambox.StreamBoxRunner'])\n"
    program.write_text(preamble + textwrap.dedent(text))
    return subprocess.run(
        [sys.executable, program],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )


def processes_with(variable):
    """Returns the ids of the processes whose environment contains this text."""
    found = []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        try:
            found += (
                [environment.parent.name] if variable.encode() in environment.read_bytes() else []
            )
        except OSError:
            continue
    return found


def test_a_program_runs_under_its_own_interpreter_and_leaves_nothing(tmp_path):
    (tmp_path / "beside.py").write_text("import sys\ndef where(_): return sys.executable")
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    run = run_program(
        tmp_path,
        """
        import beside
        p | beam.Impulse() | beam.Map(beside.where) | beam.io.WriteToText("out")
        p.run()
        """,
        TMPDIR=str(scratch),
    )

    assert run.returncode == 0, run.stderr
    assert (tmp_path / "out-00000-of-00001").read_text() == sys.executable + "\n"
    assert processes_with(str(scratch)) == []
    assert list(scratch.iterdir()) == []


def test_a_killed_program_takes_its_processes_with_it(tmp_path):
    run = run_program(
        tmp_path,
        """
        import os, time
        main = os.getpid()
        p | beam.Impulse() | beam.Map(lambda _: (os.kill(main, 9), time.sleep(1000)))
        p.run().wait_until_finish()
        """,
        MARK=str(tmp_path),
    )

    assert run.returncode == -9
    jobs.until(lambda: not processes_with(f"MARK={tmp_path}"))


def test_a_failure_that_nobody_waited_for_is_not_lost(tmp_path):
    run = run_program(tmp_path, "p | beam.Impulse() | beam.Map(lambda _: 1 / 0)\np.run()")

    assert run.returncode == 1
    assert "ZeroDivisionError" in run.stderr


def test_without_java_it_says_what_to_install(tmp_path):
    run = run_program(tmp_path, "p | beam.Impulse()\np.run()", PATH=str(tmp_path), JAVA_HOME="")

    assert "There is no java on PATH" in run.stderr
    assert "apt install openjdk-17-jre-headless" in run.stderr


def test_each_thread_has_a_process(tmp_path):
    def meet_the_others(_):
        (tmp_path / str(os.getpid())).touch()
        # The step is slow until three processes have each run it.
        time.sleep(0.01 if len(list(tmp_path.iterdir())) < 3 else 0)
        return os.getpid()

    with jobs.pipeline("--parallelism=3") as p:
        pids = p | beam.Create(range(3000)) | beam.Map(meet_the_others) | beam.Distinct()
        assert_that(pids | beam.combiners.Count.Globally(), equal_to([3]))


def test_a_dead_harness_fails_only_its_job():
    with pytest.raises(RuntimeError, match="harness has died"), jobs.pipeline() as p:
        _ = p | beam.Impulse() | beam.Map(lambda _: os._exit(1))
    # This runs another job on the same job server, and raises unless its answer is right.
    jobs.count_letters()


@pytest.mark.parametrize("mode", [[], ["--streaming"]], ids=["batch", "streaming"])
def test_a_combiner_is_lifted(mode, caplog):
    with jobs.pipeline("--streamboxExplain", *mode) as p:
        pairs = [("a", 1), ("b", 2), ("a", 3)]
        source = (
            Script().advance_watermark_to(0).add_elements(pairs) if mode else beam.Create(pairs)
        )
        sums = (
            p
            | source
            | beam.WindowInto(beam.window.FixedWindows(10))
            | "Add" >> beam.CombinePerKey(sum)
        )
        assert_that(sums, equal_to([("a", 4), ("b", 2)]))

    assert any("Add" in line and "-- lifted" in line for line in caplog.text.splitlines()), (
        caplog.text
    )


def test_a_test_streams_outputs_keep_its_order():
    script = (
        Script(output_tags=["one", "other"])
        .add_elements([("key", 1)], tag="other")
        .add_elements([("key", 2)], tag="one")
        .advance_watermark_to(5, tag="one")
        .add_elements([("key", 3)], tag="other")
        .add_elements([("key", 4)], tag="one")
    )

    class History(beam.DoFn):
        SEEN = beam.transforms.userstate.BagStateSpec("seen", beam.coders.VarIntCoder())

        def process(self, pair, seen=beam.DoFn.StateParam(SEEN)):  # noqa: B008
            seen.add(pair[1])
            yield list(seen.read())

    with jobs.pipeline("--streaming") as p:
        outputs = p | script
        histories = (outputs["one"], outputs["other"]) | beam.Flatten() | beam.ParDo(History())
        assert_that(histories, equal_to([[1], [1, 2], [1, 2, 3], [1, 2, 3, 4]]))


@pytest.mark.full
def test_a_program_may_have_its_own_classes_and_forks(tmp_path):
    run = run_program(
        tmp_path,
        """
        import dataclasses, multiprocessing, typing
        from apache_beam.testing.util import assert_that, equal_to

        class Point(typing.NamedTuple):
            x: int

        @dataclasses.dataclass(frozen=True)
        class Box:
            point: Point

        boxes = p | beam.Create([Point(1), Point(1)]) | beam.Map(lambda point: (point, Box(point)))
        groups = boxes | beam.GroupByKey() | beam.MapTuple(lambda _, group: list(group))
        assert_that(groups, equal_to([[Box(Point(1))] * 2]))
        good, _ = boxes | beam.Map(lambda _: 2).with_exception_handling(use_subprocess=True)
        assert_that(good, equal_to([2, 2]), label="forked")
        p.run().wait_until_finish()
        outlives_the_runner = multiprocessing.Pool(1)
        """,
    )

    assert run.returncode == 0, run.stderr


def test_an_interrupted_wait_is_not_taken_up_again_at_exit(tmp_path):
    run = run_program(
        tmp_path,
        """
        import os, signal, sys, time
        main = os.getpid()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        p | beam.Impulse() | beam.Map(lambda _: (os.kill(main, signal.SIGINT), time.sleep(1000)))
        try:
            p.run().wait_until_finish()
        except KeyboardInterrupt:
            sys.exit(130)
        """,
    )

    assert run.returncode == 130, run.stderr


def test_a_job_is_done_only_once_it_is_torn_down(tmp_path):
    class Slow(beam.DoFn):
        def process(self, _):
            return ()

        def teardown(self):
            time.sleep(3)
            (tmp_path / "closed").touch()

    with jobs.pipeline() as p:
        _ = p | beam.Impulse() | beam.ParDo(Slow())

    assert (tmp_path / "closed").exists()


@pytest.mark.full
def test_a_result_outlives_the_servers_memory_of_its_job():
    def start():
        p = jobs.pipeline()
        _ = p | beam.Impulse()
        return p.run()

    first = start()
    # The job server remembers only the last 64 jobs that have ended.
    for _ in range(70):
        start().wait_until_finish()

    assert first.wait_until_finish() == "DONE"


@pytest.mark.parametrize("is_stock_client", [False, True])
@pytest.mark.parametrize("is_combined", [False, True])
def test_a_global_singleton_follows_its_updates_to_the_end(
    job_endpoint, is_stock_client, is_combined
):
    script = Script(output_tags=["main", "side"])
    for number in (1, 2, 3):
        script.add_elements([number], tag="side").add_elements([f"after {number}"], tag="main")
    script.advance_watermark_to_infinity(tag="side").add_elements(["last"], tag="main")

    flag = "--streaming"
    # The stock client is Beam's own PortableRunner, without our Python package.
    with jobs.stock_pipeline(job_endpoint, flag) if is_stock_client else jobs.pipeline(flag) as p:
        outputs = p | script
        side = outputs["side"] | beam.WindowInto(
            beam.window.GlobalWindows(),
            trigger=trigger.Repeatedly(trigger.AfterCount(1)),
            accumulation_mode=trigger.AccumulationMode.DISCARDING,
        )
        view = (
            side | beam.CombineGlobally(sum).as_singleton_view()
            if is_combined
            else beam.pvalue.AsSingleton(side)
        )
        seen = outputs["main"] | beam.Map(lambda *pair: pair, view)
        assert_that(seen, equal_to([("after 1", 1), ("after 2", 2), ("after 3", 3), ("last", 3)]))


@pytest.mark.parametrize(
    "windows", [beam.window.FixedWindows(7, offset=2), beam.window.SlidingWindows(7, 3, offset=1)]
)
@pytest.mark.parametrize("is_lifted", [False, True])
def test_windows_are_pythons_wherever_they_are_assigned(windows, is_lifted, caplog):
    times = [-100.5, -7, -0.001, 0, 1.9999, 2, 8.999, 9, 1e9]
    expected = collections.Counter(
        window
        for seconds in times
        for window in windows.assign(beam.window.WindowFn.AssignContext(Timestamp.of(seconds)))
    )
    with jobs.pipeline("--streambox_explain") as p:
        ones = (
            p
            | beam.Create(times)
            | beam.Map(
                lambda time: beam.window.TimestampedValue(("key", 1), time)
            ).with_output_types(tuple[str, int])
        )
        windowed = ones | "Assign" >> beam.WindowInto(windows)
        if is_lifted:
            sums = windowed | beam.CombinePerKey(sum)
        else:
            sums = windowed | beam.GroupByKey() | beam.CombineValues(sum)
        by_window = sums | beam.MapTuple(
            lambda _, total, window=beam.DoFn.WindowParam: (window, total)
        )
        assert_that(by_window, equal_to(list(expected.items())))

    assert f"Assign -- {'in Python' if is_lifted else 'assigned from timestamps'}" in caplog.text
