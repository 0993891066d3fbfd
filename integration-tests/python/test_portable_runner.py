"""Beam's suite for portable runners, with its own client and the harness in this process."""

import pytest
from apache_beam.options.pipeline_options import PortableOptions
from apache_beam.runners.portability import portable_runner_test


class StreamBoxTest(portable_runner_test.PortableRunnerTest):
    @pytest.fixture(autouse=True)
    def _use_our_server(self, job_endpoint):
        type(self)._job_endpoint = job_endpoint

    def create_options(self):
        options = super().create_options()
        options.view_as(PortableOptions).environment_type = "LOOPBACK"
        return options


def test_the_suite_is_whole():
    assert sum(name.startswith("test") for name in dir(StreamBoxTest)) == 76
