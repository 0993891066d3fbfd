"""Runs Apache Beam pipelines on StreamBox. Pass ``--runner=streambox.StreamBoxRunner``.

Once this package has been imported, ``--runner=StreamBoxRunner`` will do.
"""

from streambox import _runner
from streambox._options import StreamBoxOptions
from streambox._runner import StreamBoxRunner, expansion_service

__all__ = ["StreamBoxOptions", "StreamBoxRunner", "expansion_service"]

_runner.register_short_name()
