"""Keeps a harness from idling at the end of each bundle.

A thread of Beam's samples which step is running, and a bundle does not end until that thread next
wakes. Its sleeps grow with the bundle, to a fifth of a second, which leaves a core idle for about a
tenth of the time.
"""

from apache_beam.runners.worker import statesampler

_MAX_SLEEP_MILLIS = 4


def install() -> None:
    """Shortens the sampler's sleeps. A harness calls this before it starts."""
    statesampler.StateSampler.__init__.__defaults__ = (_MAX_SLEEP_MILLIS,)
