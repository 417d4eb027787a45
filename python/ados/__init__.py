"""ados, a debug-first agent runtime. `pal` hands a step of a running program to an agent."""

from . import pal

__all__ = ["pal"]
