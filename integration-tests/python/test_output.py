"""What user code prints and logs, and the progress line."""

import contextlib
import io
import logging
import multiprocessing
import os
import pty
import sys

import apache_beam as beam
import jobs
import pytest

from streambox import _progress


@pytest.mark.full
def test_long_lines_from_several_harnesses_arrive_whole(capsys):
    def print_in_parts(number):
        print(*[number] * 5000)
        return os.getpid()

    with jobs.pipeline("--parallelism=3") as p:
        _ = p | beam.Create(range(300)) | beam.Map(print_in_parts)

    lines = capsys.readouterr().out.splitlines()
    assert sorted(lines) == sorted(" ".join([str(number)] * 5000) for number in range(300))


def test_a_line_arrives_while_its_bundle_runs(tmp_path):
    def announce_and_wait(_):
        print("waiting")
        jobs.until((tmp_path / "go").exists)
        print("unfinished", end="")

    p = jobs.pipeline()
    _ = p | beam.Impulse() | beam.Map(announce_and_wait)
    with contextlib.redirect_stdout(io.StringIO()) as screen:
        result = p.run()
        jobs.until(lambda: screen.getvalue() == "waiting\n")
        (tmp_path / "go").touch()
        result.wait_until_finish()

    assert screen.getvalue() == "waiting\nunfinished"


@pytest.mark.full
def test_bytes_forks_and_the_last_words_of_a_harness_arrive(capsysbinary):
    def write_and_die(_):
        sys.stdout.buffer.write(b"\xff\n")
        child = multiprocessing.get_context("fork").Process(target=print, args=["forked"])
        child.start()
        child.join()
        os._exit(1)

    with pytest.raises(RuntimeError, match="has died"), jobs.pipeline() as p:
        _ = p | beam.Impulse() | beam.Map(write_and_die)

    assert sorted(capsysbinary.readouterr().out.splitlines()) == [b"forked", b"\xff"]


@pytest.mark.full
def test_records_meet_the_programs_levels_filters_and_format(monkeypatch):
    def log(_):
        # This stands for a module that adds its handler as it is imported, in every process.
        logging.getLogger("shop").addHandler(logging.StreamHandler(sys.stdout))
        logging.getLogger("shop.cart").debug("added %s", object.__name__, extra={"f": lambda: 0})
        logging.getLogger("shop.cart").debug("secret")
        logging.getLogger("shop.noisy").warning("ignored")

    screen = io.StringIO()
    handler = logging.StreamHandler(screen)
    handler.setFormatter(logging.Formatter("%(levelname)s|%(name)s|%(message)s"))
    monkeypatch.setattr(logging.getLogger("shop"), "handlers", [handler])
    monkeypatch.setattr(logging.getLogger("shop"), "level", logging.DEBUG)
    monkeypatch.setattr(logging.getLogger("shop.noisy"), "level", logging.ERROR)
    monkeypatch.setattr(logging.getLogger("shop.cart"), "filters", [lambda r: r.msg != "secret"])
    with contextlib.redirect_stdout(screen), jobs.pipeline() as p:
        _ = p | beam.Impulse() | beam.Map(log)

    assert screen.getvalue() == "DEBUG|shop.cart|added object\n"


@pytest.mark.full
def test_a_long_job_shows_its_progress_on_a_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, device = pty.openpty()
    with open(screen, "rb", 0) as shown, open(device, "w") as terminal:
        with contextlib.redirect_stderr(terminal):
            result = jobs.start_endless()
            text = b""
            while b"\033[K\r" not in text:
                text += shown.read(4096)
            result.cancel()
            result.wait_until_finish()
            print("end", file=terminal, flush=True)
        while b"end" not in text:
            text += shown.read(4096)

    assert text.startswith(b"StreamBox ")
    assert b" records, " in text
    assert text.endswith(b"\033[K\r\033[K\rend\r\n")


@pytest.mark.parametrize(
    ("is_terminal", "kind", "expected"),
    [(True, "xterm", True), (True, "dumb", False), (False, "xterm", False)],
)
def test_progress_needs_a_terminal_that_can_rewrite(monkeypatch, is_terminal, kind, expected):
    monkeypatch.setenv("TERM", kind)
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    with contextlib.redirect_stderr(stream):
        assert _progress.can_be_shown() is expected


@pytest.mark.full
def test_a_record_has_the_programs_name_for_its_level(caplog):
    logging.addLevelName(35, "NOTICE")
    with jobs.pipeline() as p:
        _ = p | beam.Impulse() | beam.Map(lambda _: logging.getLogger("mine").log(35, "Seen"))
    assert [record.levelname for record in caplog.records if record.name == "mine"] == ["NOTICE"]
