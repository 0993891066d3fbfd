"""Reads and edits the graph of a pipeline that is about to be submitted."""

from typing import Any

import apache_beam as beam
from apache_beam.pipeline import AppliedPTransform, PipelineVisitor, PTransformOverride


def nodes(pipeline: beam.Pipeline) -> list[AppliedPTransform]:
    """Returns every transform, composites included. Each leaf follows the leaves that it reads."""
    found = []

    class Collect(PipelineVisitor):
        def enter_composite_transform(self, node: AppliedPTransform) -> None:
            found.append(node)

        def visit_transform(self, node: AppliedPTransform) -> None:
            found.append(node)

    pipeline.visit(Collect())
    return found


def dofn_of(node: AppliedPTransform) -> Any:
    """Returns the node's DoFn, or None if the node is not a ParDo."""
    return node.transform.dofn if isinstance(node.transform, beam.ParDo) else None


def part_of(composite: AppliedPTransform, label: str) -> AppliedPTransform | None:
    name = f"{composite.full_label}/{label}"
    return next((part for part in composite.parts if part.full_label == name), None)


def replace(pipeline: beam.Pipeline, old: AppliedPTransform, new: beam.PTransform) -> None:
    class Replace(PTransformOverride):
        def matches(self, node: AppliedPTransform) -> bool:
            return node is old

        def get_replacement_transform_for_applied_ptransform(
            self, node: AppliedPTransform
        ) -> beam.PTransform:
            return new

    pipeline.replace_all([Replace()])
