"""Beam's tests that are marked it_validatesrunner, with our client and its harness processes."""

import importlib
import inspect
import re
import unittest

import pytest
from apache_beam.testing import test_pipeline
from apache_beam.testing.util import BeamAssertException

pytestmark = pytest.mark.full

_MODULES = (
    "metrics.metric_test",
    "ml.inference.base_test",
    "pipeline_test",
    "runners.portability.fn_api_runner.translations_test",
    "transforms.combinefn_lifecycle_test",
    "transforms.combiners_test",
    "transforms.deduplicate_test",
    "transforms.dofn_lifecycle_test",
    "transforms.ptransform_test",
    "transforms.sideinputs_test",
    "transforms.util_test",
)


def _is_marked(thing):
    return any(mark.name == "it_validatesrunner" for mark in getattr(thing, "pytestmark", ()))


def _marked_tests():
    for name in _MODULES:
        module = importlib.import_module("apache_beam." + name)
        for _, case in inspect.getmembers(module, inspect.isclass):
            if issubclass(case, unittest.TestCase) and case.__module__ == module.__name__:
                for test in unittest.defaultTestLoader.getTestCaseNames(case):
                    if _is_marked(case) or _is_marked(getattr(case, test)):
                        yield case, test


_TESTS = list(_marked_tests())

# These tests still run, and must fail with these messages.
_KNOWN_FAILURES = {
    # This test expects a side input to hold all the panes of a window, and to wait for the last. In
    # Beam's model a side input holds only the latest pane, and is ready at the first. Beam's own
    # marks on the test, no_sickbay_batch and no_sickbay_streaming, keep it from every runner's
    # suite.
    "test_multi_triggered_gbk_side_input": "('a1', Timestamp(3), [100]) not found in window",
}


def test_the_suite_is_whole():
    assert len(_TESTS) == 45


@pytest.mark.parametrize(
    ("case", "name"), _TESTS, ids=[f"{case.__name__}.{name}" for case, name in _TESTS]
)
@pytest.mark.parametrize("stages", ["auto", "fnapi"])
def test_beams(case, name, stages, job_endpoint, monkeypatch):
    flags = f"--runner=streambox.StreamBoxRunner --job_endpoint={job_endpoint}"
    flags += f" --streambox_stages={stages}"
    if name.endswith("streaming"):
        flags += " --streaming"
    monkeypatch.setattr(test_pipeline.TestPipeline, "pytest_test_pipeline_options", flags)
    # Unlike TestSuite.run(), debug() lets failures and skips through to pytest.
    run = unittest.TestSuite([case(name)]).debug
    if name in _KNOWN_FAILURES:
        with pytest.raises(BeamAssertException, match=re.escape(_KNOWN_FAILURES[name])):
            run()
        pytest.xfail("A known failure")
    run()
