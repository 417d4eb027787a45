"""Standard modules as they were when first loaded.

A failing test is held with its mocks in place, and those often cover `open`, `os.path.exists`,
the clock or sockets. The probe must neither call them nor be misled by them.
"""

from __future__ import annotations

import sys
from _io import open

# These are loaded by the program, or when the probe first asks for them.
LOADED_LATER = ("json", "select", "socket")

TYPE_CHECKING = False
if TYPE_CHECKING:
    import json
    import os
    import select
    import socket
    import time
    from types import ModuleType

__all__ = ["LOADED_LATER", "json", "keep", "open", "os", "select", "socket", "time"]


def keep(module: ModuleType) -> object:
    return globals().setdefault(module.__name__, _copy(module))


def _copy(module: ModuleType) -> object:
    # `pal` loads its probe on first use, and a copy made then might keep a mock for good.
    if __package__ != "_ados_probe":
        return module
    # A `SimpleNamespace`, without importing `types`.
    return type(sys.implementation)(**vars(module))


def __getattr__(name: str) -> object:
    if name not in LOADED_LATER:
        raise AttributeError(name)
    return keep(__import__(name))


keep(__import__("time"))
vars(keep(__import__("os")))["path"] = _copy(sys.modules["os.path"])
