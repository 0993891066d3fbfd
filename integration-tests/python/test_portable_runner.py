"""Beam's suite for portable runners, with its own client and the harness in this process."""

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import PortableOptions
from apache_beam.runners.portability import portable_runner_test
from apache_beam.runners.portability.fn_api_runner import fn_runner_test

from streambox import StreamBoxOptions


class StreamBoxTest(portable_runner_test.PortableRunnerTest):
    @pytest.fixture(autouse=True)
    def _use_our_server(self, job_endpoint):
        type(self)._job_endpoint = job_endpoint

    def create_options(self):
        options = super().create_options()
        options.view_as(PortableOptions).environment_type = "LOOPBACK"
        return options

    def create_pipeline(self, is_drain=False):
        options = self.create_options()
        options.view_as(StreamBoxOptions).streambox_drain = is_drain
        return beam.Pipeline(self.get_runner(), options)

    # PortableRunnerTest skips these tests of draining, so they are defined again.
    def test_sdf_default_truncate_when_bounded(self):
        fn_runner_test.FnApiRunnerTest.test_sdf_default_truncate_when_bounded(self)

    def test_sdf_default_truncate_when_unbounded(self):
        fn_runner_test.FnApiRunnerTest.test_sdf_default_truncate_when_unbounded(self)

    def test_sdf_with_truncate(self):
        fn_runner_test.FnApiRunnerTest.test_sdf_with_truncate(self)

    def test_draining_sdf_with_sdf_initiated_checkpointing(self):
        self.run_sdf_initiated_checkpointing(is_drain=True)


def test_the_suite_is_whole():
    assert sum(name.startswith("test") for name in dir(StreamBoxTest)) == 76
