"""SQL from Python and YAML runs in the engine."""

import json
import re
import zipfile

import apache_beam as beam
import jobs
import pytest
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms.sql import SqlTransform
from apache_beam.yaml.yaml_transform import YamlTransform

import streambox

BEAMS_SERVICE = "sdks:java:extensions:sql:expansion-service:shadowJar"
QUERY = """
SELECT UPPER(shop) AS shop, SUM(amount * 2) AS total FROM PCOLLECTION
WHERE shop LIKE 'a%' GROUP BY UPPER(shop)
"""


def assert_runs_natively(make_query, caplog, *flags):
    sales = [("ab", 1), ("aB", 2), ("ac", 4), ("b", 8)]
    flags = ("--streambox_explain", "--experiments=streambox_unfolded_plan", *flags)
    with jobs.pipeline(*flags) as p:
        totals = (
            p
            | beam.Create(sales)
            | beam.MapTuple(lambda shop, amount: beam.Row(shop=str(shop), amount=int(amount)))
            | "Query" >> make_query()
        )
        assert_that(totals | beam.Map(tuple), equal_to([("AB", 6), ("AC", 8)]))

    # Java only passes the rows from the harness to the engine, and back.
    steps = re.findall(r"^ +(\w+) +(\S*(?:Calc|Aggregat)\S*)(.*)", caplog.text, re.MULTILINE)
    assert [step for step in steps if step[0] != "native" and "writes" not in step[2]] == []
    assert {name.split("/")[-1] for _, name, _ in steps} >= {"Calc1", "Aggregate1"}


def test_a_query_on_our_expansion_service(sql_jars, caplog):
    service = streambox.expansion_service(sql_jars)
    assert_runs_natively(lambda: SqlTransform(QUERY, expansion_service=service), caplog)


@pytest.mark.full
def test_a_query_in_yaml_that_names_no_service(sql_jars, caplog, tmp_path):
    # This stands in for the jar that Beam would download. A manifest's lines are continued by a
    # space, and another separates the jars.
    jar = tmp_path / "sql.jar"
    classpath = "\n  ".join(each.as_uri() for each in sql_jars)
    with zipfile.ZipFile(jar, "w") as archive:
        archive.writestr("META-INF/MANIFEST.MF", f"Class-Path: {classpath}\n")
    spec = json.dumps({"type": "Sql", "config": {"query": QUERY}})
    services = json.dumps({BEAMS_SERVICE: str(jar)})
    assert_runs_natively(lambda: YamlTransform(spec), caplog, f"--beam_services={services}")
