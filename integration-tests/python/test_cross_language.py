"""Python pipelines that use Java transforms."""

import subprocess
from pathlib import Path

import apache_beam as beam
import jobs
import pytest
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms.external import JavaExternalTransform
from servers import ROOT

import streambox


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """An expansion service that also has the Java transform example.Shout."""
    folder = tmp_path_factory.mktemp("java")
    source = Path(__file__).parent / "java" / "example" / "Shout.java"
    subprocess.run(
        [
            "javac",
            "-proc:none",
            "-nowarn",
            "-cp",
            ROOT / "dist" / "lib" / "*",
            "-d",
            folder / "classes",
            source,
        ],
        check=True,
    )
    subprocess.run(
        ["jar", "--create", "--file", folder / "shout.jar", "-C", folder / "classes", "."],
        check=True,
    )
    return streambox.expansion_service([folder / "shout.jar"])


def test_a_transform_from_an_extra_jar(service, caplog):
    with jobs.pipeline("--streambox_explain") as p:
        words = (
            p
            | beam.Create(["a", "b", "a"])
            | beam.Map(lambda word: word * 2).with_output_types(str)
        )
        counts = words | JavaExternalTransform("example.Shout", service)("!")
        assert_that(counts, equal_to([("AA!", 2), ("BB!", 1)]))

    # EXPLAIN, which is logged, shows the Java steps compiled and the Python steps in a harness.
    assert "compiled" in caplog.text and "fnapi" in caplog.text


def test_java_groups_what_only_python_can_read(service):
    with jobs.pipeline() as p:
        pairs = p | beam.Create([("a", {1}), ("a", {2}), ("b", {3})]).with_output_types(
            tuple[str, object]
        )
        groups = (
            pairs
            | JavaExternalTransform("org.apache.beam.sdk.transforms.GroupByKey", service).create()
        )
        assert_that(
            groups | beam.MapTuple(lambda key, sets: (key, set().union(*sets))),
            equal_to([("a", {1, 2}), ("b", {3})]),
        )


def test_an_unknown_transform_is_named(service):
    with pytest.raises(RuntimeError, match=r"example\.Whisper"):
        _ = jobs.pipeline() | JavaExternalTransform("example.Whisper", service)()
