"""Another name for `ados.session`."""

from ados.session import AdosError, Session

__all__ = ["AdosError", "Session"]
