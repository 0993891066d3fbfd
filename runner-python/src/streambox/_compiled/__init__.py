"""Compiled stages: a harness runs a chain of steps as one generated loop over plain values.

Beam's harness wraps each element anew at each step, and passes it through several layers of calls.
That costs far more than most users' functions do. A generated loop calls those functions directly,
and keeps an element's timestamp, windows and pane in local variables.

The program that submits a job lists `capabilities` in its environment, and calls `annotate`. The
job server then marks the transforms that are to be compiled. A harness calls `install`, after which
Beam makes one of this package's operations for each marked transform that it recognises.
"""

from streambox._compiled.factory import capabilities, install
from streambox._compiled.recognition import annotate

__all__ = ["annotate", "capabilities", "install"]
