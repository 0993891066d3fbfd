"""Annotates `beam.Select`, `aggregate_field` and YAML's `Filter` with what they compute.

YAML's `MapToFields` and `Combine` expand to the first two.
"""

import json
import sys
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions, TypeOptions
from apache_beam.pipeline import AppliedPTransform
from apache_beam.portability.api import beam_runner_api_pb2, schema_pb2
from apache_beam.transforms import combiners, core, ptransform
from apache_beam.transforms.external import ExternalTransform
from apache_beam.typehints import schemas, trivial_inference

from streambox import _graph
from streambox._compiled import row_functions
from streambox._rows import expressions
from streambox._rows.expressions import NotNativeError
from streambox._steps import rows

# The job server's class PythonRowTranslator reads these. The first holds JSON, and the second the
# ParDo that makes Python's objects from the native operator's rows.
_DESCRIPTION = "streambox:row_transform:v1"
_TO_OBJECTS = "streambox:to_objects:v1"

_BUILT_IN_FUNCTIONS = (sum, min, max, any, all)
_COMBINE_FNS = {combiners.CountCombineFn: "count", combiners.MeanCombineFn: "mean"}


def annotate(pipeline: beam.Pipeline, options: PipelineOptions) -> None:
    nodes = _graph.nodes(pipeline)
    types = options.view_as(TypeOptions)
    # A native operator checks no type hints, and takes only rows that another SDK has made.
    if (
        types.runtime_type_check
        or types.performance_runtime_type_check
        or not any(isinstance(node.transform, ExternalTransform) for node in nodes)
    ):
        return
    for node in nodes:
        try:
            annotations = _annotations_of(node)
        except NotNativeError as error:
            annotations = _encode({"kind": "other", "reason": str(error)})
        if annotations:
            node.annotations = {**node.annotations, **annotations}


def _annotations_of(node: AppliedPTransform) -> dict[str, bytes]:
    transform = node.transform
    if type(transform) is beam.Select:
        return _select(transform)
    if type(transform) is core._GroupAndAggregate and type(transform._grouping) is beam.GroupBy:
        return _aggregate(transform, node.inputs[0].element_type)
    # This module is slow to import, and is loaded already if the pipeline uses it.
    mapping = sys.modules.get("apache_beam.yaml.yaml_mapping")
    if (
        mapping
        and type(transform) is ptransform._PTransformFnPTransform
        and transform._fn is mapping._PyJsFilter.__wrapped__
    ):
        return _filter(node)
    return {}


def _filter(node: AppliedPTransform) -> dict[str, bytes]:
    _refuse_error_handling(node.transform._kwargs.get("error_handling") or None)
    (part,) = node.parts
    # beam.Filter notes here the function that it has wrapped.
    condition = expressions.describe(part.transform.dofn._fn._argspec_fn)
    return _encode({"kind": "filter", "condition": condition})


def _select(select: beam.Select) -> dict[str, bytes]:
    _refuse_error_handling(select._exception_handling_args)
    names = [name for name, _ in select._fields]
    if not names or len(set(names)) < len(names):
        raise NotNativeError("it has no fields, or two of one name")
    fields = [{"name": name, "value": expressions.describe(fn)} for name, fn in select._fields]
    return _encode({"kind": "select", "fields": fields}, rows.ToRows(names))


def _aggregate(transform: Any, input_type: Any) -> dict[str, bytes]:
    key_fields = transform._grouping._key_fields
    keys = [_key(function, input_type) for _, function in key_fields]
    names = [name for name, _ in key_fields]
    aggregates: list[dict[str, Any]] = []
    for argument, combine_fn, name in transform._aggregations:
        names.append(name)
        aggregates.append(
            {"function": _name_of(combine_fn), "argument": expressions.describe(argument)}
        )
    return _encode(
        {"kind": "aggregate", "keys": keys, "aggregates": aggregates},
        rows.ToResults(names, [aggregate["function"] for aggregate in aggregates]),
    )


def _key(function: Any, input_type: Any) -> dict[str, Any]:
    """Describes a key's field, and the type as which Beam would encode it unless that is Any."""
    field = row_functions.field_read_by(function)
    if field is None:
        raise NotNativeError("it calls a Python function for a key")
    hint = trivial_inference.infer_return_type(function, [input_type])
    declared = schemas.typing_to_runner_api(hint)
    if declared.logical_type.urn == schemas.PYTHON_ANY_URN:
        return {"field": field, "declared": None}
    atomic_type = schema_pb2.AtomicType.Name(declared.atomic_type)
    return {"field": field, "declared": {"type": atomic_type, "nullable": declared.nullable}}


def _name_of(combine_fn: Any) -> str:
    if any(combine_fn is function for function in _BUILT_IN_FUNCTIONS):
        return str(combine_fn.__name__)
    if type(combine_fn) not in _COMBINE_FNS:
        name = getattr(combine_fn, "__name__", type(combine_fn).__name__)
        raise NotNativeError(f"the engine has no aggregate {name}")
    return _COMBINE_FNS[type(combine_fn)]


def _refuse_error_handling(arguments: object) -> None:
    if arguments is not None:
        raise NotNativeError("it has an output for errors")


def _encode(description: dict[str, Any], to_objects: beam.DoFn | None = None) -> dict[str, bytes]:
    annotations = {_DESCRIPTION: json.dumps(description).encode()}
    if to_objects is not None:
        annotations[_TO_OBJECTS] = beam_runner_api_pb2.ParDoPayload(
            do_fn=core.DoFnInfo.create(to_objects, (), {}).to_runner_api(None)
        ).SerializeToString()
    return annotations
