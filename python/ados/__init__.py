"""ados, a debug-first agent runtime.

`pal` hands a step of a running program to an agent; `Session` runs commands in durable terminals.
"""

from . import pal

__all__ = ["AdosError", "Session", "pal"]

# Importing `typing` or `subprocess` would take longer than all of `pal`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from .session import AdosError, Session
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import session

        return getattr(session, name)
