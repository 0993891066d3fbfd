"""Recognises Beam's transforms on rows, which the job server may then run as native operators."""

from streambox._rows.transforms import annotate

__all__ = ["annotate"]
