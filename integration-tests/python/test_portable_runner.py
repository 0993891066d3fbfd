"""Beam's suite for portable runners, with the harness in this process."""

import sys

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import DebugOptions, PortableOptions
from apache_beam.runners.portability import portable_runner, portable_runner_test
from apache_beam.runners.portability.fn_api_runner import fn_runner_test
from apache_beam.testing.util import assert_that, equal_to

from streambox import StreamBoxOptions, StreamBoxRunner


class CompiledTest(portable_runner_test.PortableRunnerTest):
    is_compiled = True
    experiments = ()

    @classmethod
    def get_runner(cls):
        return StreamBoxRunner()

    @pytest.fixture(autouse=True)
    def _use_our_server(self, job_endpoint):
        type(self)._job_endpoint = job_endpoint

    def create_options(self):
        options = super().create_options()
        options.view_as(PortableOptions).environment_type = "LOOPBACK"
        options.view_as(StreamBoxOptions).streambox_in_process = True
        for experiment in self.experiments:
            options.view_as(DebugOptions).add_experiment(experiment)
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

    def test_pack_combiners(self):
        # This tests the optimiser in Beam's client, which our runner uses only if it is asked to.
        self.experiments = ("pre_optimize=default",)
        super().test_pack_combiners()

    def test_the_path_that_runs(self):
        with self.create_pipeline() as p:
            callers = p | beam.Impulse() | beam.Map(lambda _: sys._getframe(1).f_code.co_filename)
            in_a_loop = callers | beam.Map(lambda file: file == "<streambox loop>")
            assert_that(in_a_loop, equal_to([self.is_compiled]))


@pytest.mark.full
class NotCompiledTest(CompiledTest):
    is_compiled = False

    def create_options(self):
        options = super().create_options()
        options.view_as(StreamBoxOptions).streambox_stages = "fnapi"
        return options


@pytest.mark.full
class BeamsClientTest(CompiledTest):
    is_compiled = False

    @classmethod
    def get_runner(cls):
        return portable_runner.PortableRunner()

    def create_options(self):
        options = super().create_options()
        options.view_as(StreamBoxOptions).streambox_in_process = None
        return options


def test_the_suite_is_whole():
    beams = dir(portable_runner_test.PortableRunnerTest)
    assert sum(name.startswith("test") for name in beams) == 76
