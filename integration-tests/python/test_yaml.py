"""YAML's reads, filters, maps and combines are compiled, and give the FnApiRunner's results."""

import decimal
import re
from pathlib import Path

import apache_beam as beam
import jobs
import numpy as np
import pandas as pd
import pytest
from apache_beam.dataframe import convert
from apache_beam.yaml.yaml_transform import YamlTransform

from streambox._compiled import dataframes

SALES = """shop,amount,price,paid
a,3,1.5,True
b,20,,False
,7,0.25,True
a,900719925,2.0,False
b,1,4.0,True
"""

PIPELINE = """
type: composite
transforms:
  - {type: ReadFromCsv, name: Read, config: {path: FOLDER/sales.csv}}
  - {type: Filter, name: Keep, input: Read, config: {keep: amount > 1}}
  - type: MapToFields
    name: Map
    input: Keep
    config:
      language: python
      append: true
      drop: [paid]
      fields: {square: amount * amount, sign: {callable: "lambda row: row.paid or None"}}
  - type: Combine
    input: Map
    config: {group_by: shop, combine: {square: sum, rows: {value: price, fn: count}}}
  - type: MapToFields
    name: Guarded
    input: Keep
    config: {language: python, fields: {total: amount * price}, error_handling: {output: bad}}
  - {type: MapToFields, name: Messages, input: Guarded.bad, config: {fields: {msg: msg}}}
  - {type: ReadFromCsv, name: Reread, config: {path: FOLDER/sales.csv}}
  - {type: WriteToJson, input: Reread, config: {path: FOLDER/copy}}
output: {read: Read, mapped: Map, combined: Combine, good: Guarded, bad: Messages, reread: Reread}
"""


def describe(row):
    """Shows the class of each value, and of the row unless Beam has named that after a schema."""
    kind = re.sub("BeamSchema.*", "", type(row).__name__)
    return f"{kind} {[(name, type(value), value) for name, value in row._asdict().items()]}\n"


def append(line, path):
    with Path(path).open("a") as file:
        file.write(line)


def run(pipeline, folder):
    folder.mkdir()
    (folder / "sales.csv").write_text(SALES)
    with pipeline:
        outputs = pipeline | "Yaml" >> YamlTransform(PIPELINE.replace("FOLDER", str(folder)))
        for name, rows in outputs.items():
            lines = rows | f"Describe {name}" >> beam.Map(describe)
            _ = lines | f"Append {name}" >> beam.Map(append, str(folder / name))
    files = filter(Path.is_file, folder.iterdir())
    return {file.name: sorted(file.read_text().splitlines()) for file in files}


@pytest.mark.full
def test_a_typical_pipeline(tmp_path, caplog):
    flags = "--streambox_explain", "--experiments=streambox_unfolded_plan"
    actual = run(jobs.pipeline(*flags), tmp_path / "actual")

    assert actual == run(beam.Pipeline("FnApiRunner"), tmp_path / "expected")
    assert len(actual) == 8
    assert len(re.findall(r"compiled +Yaml/\S*ead/Unbatch .* -- in Python", caplog.text)) == 2
    assert re.search(r"compiled +Yaml/\S*Map/ToRows.* reads the fields in the loop", caplog.text)


@pytest.mark.full
def test_the_rows_of_a_dataframe_are_those_that_beam_makes():
    frame = pd.DataFrame(
        {
            "whole": [1, -2, 2**62],
            "narrow": np.array([1, 2, 3], dtype=np.int8),
            "real": [0.5, np.nan, -np.inf],
            "single": np.array([0.1, np.nan, 2], dtype=np.float32),
            "flag": [True, False, True],
            "text": pd.array(["a", None, ""], dtype="string"),
            "maybe_whole": pd.array([1, None, 3], dtype="Int64"),
            "maybe_flag": pd.array([True, None, False], dtype="boolean"),
            "anything": [[1, None], np.nan, decimal.Decimal(1)],
            "time": pd.to_datetime(["2020-01-01", None, "2021-06-01"]),
        }
    )
    step = beam.ParDo(convert.DataFrameToRowsFn(frame.iloc[:0], include_indexes=False))
    step.infer_batch_converters(pd.DataFrame)
    converter = dataframes.converter_of(step.dofn)

    several_slices = pd.concat([frame] * 3000)
    for each in (frame, frame.iloc[:0], several_slices, frame.assign(extra=1)):
        actual = dataframes.rows_of(each, converter)
        assert list(map(describe, actual)) == list(map(describe, converter.explode_batch(each)))
