"""Runs Apache Beam pipelines on StreamBox. Pass ``--runner=streambox.StreamBoxRunner``."""

from streambox._options import StreamBoxOptions
from streambox._runner import StreamBoxRunner, expansion_service

__all__ = ["StreamBoxOptions", "StreamBoxRunner", "expansion_service"]
